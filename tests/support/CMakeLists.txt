add_library(leapp_test_main STATIC main.cpp)
target_include_directories(leapp_test_main PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(leapp_test_main PUBLIC doctest::doctest leapp_base)
target_compile_definitions(leapp_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                           LEAPP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising test code would double its build time and prove nothing more.
target_compile_options(leapp_test_main PUBLIC -O0)
