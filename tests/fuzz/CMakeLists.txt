add_library(leapp_fuzz_targets STATIC
            cubin_target.cpp entry.cpp journal_target.cpp mutate.cpp program_targets.cpp reseal.cpp
            ptx_target.cpp tensor_targets.cpp)
target_include_directories(leapp_fuzz_targets PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(leapp_fuzz_targets PUBLIC leapp_container leapp_cubin leapp_ptx leapp_recover)

if(LEAPP_BUILD_FUZZER)
  add_executable(leapp_fuzz entry.cpp)  # it is in the library too, so that every build compiles it
  target_link_libraries(leapp_fuzz PRIVATE leapp_fuzz_targets)
  target_link_options(leapp_fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()
target_compile_options(leapp_fuzz_targets PRIVATE -O0)

add_executable(leapp_fuzz_seeds seeds.cpp)
target_include_directories(leapp_fuzz_seeds PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(leapp_fuzz_seeds PRIVATE leapp_onnx)
target_compile_options(leapp_fuzz_seeds PRIVATE -O0)
target_compile_definitions(leapp_fuzz_seeds PRIVATE LEAPP_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           LEAPP_BUILD_DIR="${PROJECT_BINARY_DIR}")
set_target_properties(leapp_fuzz_seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
# All that it runs or reads.
add_custom_target(fuzz_seed_tools)
add_dependencies(fuzz_seed_tools leapp_fuzz_seeds kernel_corpus leapp leapp_record stand_in_cupti stand_in_program)

leapp_test(fuzz SOURCES targets_test.cpp DEPENDS fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE LEAPP_FUZZ_SEEDS="$<TARGET_FILE:leapp_fuzz_seeds>")
add_dependencies(fuzz_test fuzz_seed_tools)
