add_executable(stand_in_program diverging.cpp faithful.cpp guarded.cpp lifecycle.cpp refused.cpp scenario.cpp
               unmarked.cpp)
target_include_directories(stand_in_program PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(stand_in_program PRIVATE leapp_annotate leapp_base stand_in_cuda ${CMAKE_DL_LIBS})
# Refusals name source lines, which needs debug information.
target_compile_options(stand_in_program PRIVATE -O0 -g1)
set_target_properties(stand_in_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_test(NAME record COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(record PROPERTIES ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")
