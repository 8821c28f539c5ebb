leapp_test(runtime
           SOURCES binding_test.cpp call_plan_test.cpp capture_test.cpp in_place_test.cpp loading_test.cpp
                   long_call_test.cpp older_driver_test.cpp schedule_test.cpp session_test.cpp transfer_test.cpp
           DEPENDS replay PRIVATE stand_in_cuda)

leapp_test(runtime_guards SOURCES guards_test.cpp DEPENDS nvrtc passes replay PRIVATE stand_in_cuda)
target_compile_definitions(runtime_guards_test PRIVATE LEAPP_NVRTC_LIBRARY="$<TARGET_FILE:CUDA::nvrtc>")

leapp_test(runtime_c_api SOURCES c_api_test.cpp c_client.c changing_file_test.cpp
           DEPENDS cuda onnx runtime PRIVATE stand_in_cuda)
set_source_files_properties(c_client.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic-errors")
target_compile_definitions(runtime_c_api_test PRIVATE LEAPP_RUNTIME_LIBRARY="$<TARGET_FILE:leapp_runtime>"
                           LEAPP_NM="${CMAKE_NM}" LEAPP_OBJDUMP="${CMAKE_OBJDUMP}")

leapp_test(runtime_model_file SOURCES model_file_test.cpp DEPENDS onnx runtime PRIVATE nlohmann_json::nlohmann_json onnx)
