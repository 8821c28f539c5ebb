add_test(NAME pytorch COMMAND "${LEAPP_TEST_PYTHON}" -m pytest -q -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
if(EXISTS "${LEAPP_TORCH_DIR}/__init__.py")
  set(environment "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}" "LEAPP_TEST_PACKAGES=${LEAPP_TORCH_DIR}/.."
      "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/stand_in" "PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache")
  set_tests_properties(pytorch PROPERTIES ENVIRONMENT "${environment}")
else()
  set_tests_properties(pytorch PROPERTIES DISABLED ON)  # there is no PyTorch, or only libtorch
endif()
