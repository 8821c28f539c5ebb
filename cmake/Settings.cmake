# Compiler settings and the layout of the build tree, which mirrors the installed one.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")  # assertions stay on: they guard results

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # GCC would fuse multiplications with additions here, and round otherwise than on x86-64. A trace must give the
  # same model and the same verdicts on both.
  add_compile_options(-ffp-contract=off)
endif()
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${PROJECT_BINARY_DIR}" builds_in_checkout)
if(NOT builds_in_checkout)
  add_compile_options("-ffile-prefix-map=${PROJECT_BINARY_DIR}=build")
endif()

find_program(LEAPP_CCACHE ccache)
if(LEAPP_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${LEAPP_CCACHE}")
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)
# Installed targets set BUILD_WITH_INSTALL_RPATH. Otherwise CMake pads their path in the build tree with empty
# entries, which the loader takes for the working folder.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
# DT_RPATH, unlike DT_RUNPATH, also serves the dependencies of bundled libraries. LD_LIBRARY_PATH is no
# alternative, as it would leak into traced programs.
add_link_options(LINKER:--disable-new-dtags)
