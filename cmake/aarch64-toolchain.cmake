# Cross-compiles for 64-bit Arm with the distribution's cross compiler. CMAKE_SYSROOT names a folder with the
# arm64 libraries of the same distribution. scripts/aarch64.sh makes that folder and passes both to CMake.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CUDA_HOST_COMPILER aarch64-linux-gnu-g++)

# Headers and libraries are looked for in the sysroot first and then outside it, where the SDKs are.
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# The build runs leapp to write its completion scripts.
find_program(LEAPP_QEMU NAMES qemu-aarch64-static qemu-aarch64)
if(LEAPP_QEMU AND CMAKE_SYSROOT)
  set(CMAKE_CROSSCOMPILING_EMULATOR "${LEAPP_QEMU}" -L "${CMAKE_SYSROOT}")
endif()
