add_executable(stand_in_program diverging.cpp faithful.cpp guarded.cpp latent.cpp lifecycle.cpp refused.cpp scenario.cpp
               conditional_nodes.cpp host_control.cpp names.cpp newer_cuda.cpp order_dependent.cpp pipelines.cpp portable.cpp
               scalars.cpp stored_pointers.cpp unmarked.cpp vendor.cpp watched.cpp)
target_include_directories(stand_in_program PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(stand_in_program PRIVATE leapp_annotate leapp_base stand_in_cuda ${CMAKE_DL_LIBS})
# Refusals name source lines, which needs debug information.
target_compile_options(stand_in_program PRIVATE -O0 -g1)
set_target_properties(stand_in_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# The stand-in's kernels in the other forms that a program can load.
set(kernels "${PROJECT_SOURCE_DIR}/tests/stand_in/kernels.cu")
function(add_image name)
  add_custom_command(OUTPUT ${name} COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" "${kernels}" -o ${name} ${ARGN}
                     DEPENDS "${kernels}" VERBATIM)
  target_sources(stand_in_program PRIVATE ${name})
endfunction()
set(both -fatbin -arch=compute_75 -code=sm_90,compute_75)
add_image(kernels.ptx -ptx -arch=compute_75)
add_image(plain.fatbin ${both} --compress-mode=none)
add_image(lz4.fatbin ${both} --compress-mode=speed)
add_image(zstd.fatbin ${both} --compress-mode=size)
add_image(older_ptx.fatbin -fatbin -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75)
add_image(general_ptx.fatbin -fatbin -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_90,code=compute_90)
add_image(specific.fatbin -fatbin -arch=sm_90a)
add_image(sm_80.fatbin -fatbin -gencode=arch=compute_80,code=sm_80)
add_image(sm_80_with_ptx.fatbin -fatbin -arch=sm_80)
foreach(target 100a 100f 120a)
  add_image(sm_${target}.fatbin -fatbin -gencode=arch=compute_${target},code=sm_${target})
endforeach()

# The recorder exports only its entry points, so these compile the file under test themselves.
leapp_test(api_call SOURCES api_call_test.cpp "${PROJECT_SOURCE_DIR}/lib/record/api_call.cpp" DEPENDS cuda journal)
leapp_test(version_store SOURCES version_store_test.cpp "${PROJECT_SOURCE_DIR}/lib/record/version_store.cpp"
           DEPENDS journal)

add_test(NAME record COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(record PROPERTIES ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")
