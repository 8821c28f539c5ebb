# Everything comes from the distribution's packages or the CUDA Toolkit; scripts/setup.sh installs both.
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)  # ONNX's package file expects it to have been found
find_package(ONNX REQUIRED)
find_package(CUDAToolkit 13.0 REQUIRED)

# Libraries that are loaded into other people's processes take these as headers or static archives.
find_path(LEAPP_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(LEAPP_XXHASH_INCLUDE xxhash.h REQUIRED)
find_library(LEAPP_ZSTD_ARCHIVE libzstd.a REQUIRED)

# CUDA's headers alone: its libraries are opened at run time, so that leapp starts without a driver.
find_path(LEAPP_CUPTI_INCLUDE cupti.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include")
add_library(leapp_cuda_headers INTERFACE)
target_include_directories(leapp_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                           "${LEAPP_CUPTI_INCLUDE}")
