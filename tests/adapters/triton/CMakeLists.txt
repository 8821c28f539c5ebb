# scripts/triton.sh makes that environment. Without it the test is skipped, unless adapters are required.
set(LEAPP_TRITON_PYTHON "${PROJECT_BINARY_DIR}/triton/bin/python" CACHE FILEPATH
    "A Python with the packages of tests/adapters/triton/requirements.txt")
add_test(NAME triton COMMAND sh -c [[[ -x "$0" ] || [ -n "$LEAPP_REQUIRE_ADAPTERS" ] || exit 77; exec "$0" "$@"]]
         "${LEAPP_TRITON_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(triton PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")
