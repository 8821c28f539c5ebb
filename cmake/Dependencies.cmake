# The distribution's libraries, which scripts/setup.sh installs. All that are missing are named at once, as
# someone who runs pip has no checkout to run it from.
set(missing "")
macro(leapp_need found package)
  if(NOT ${found})
    list(APPEND missing ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(CLI11 QUIET)
leapp_need(CLI11_FOUND libcli11-dev)
find_package(spdlog QUIET)
leapp_need(spdlog_FOUND libspdlog-dev)
find_package(nlohmann_json QUIET)
leapp_need(nlohmann_json_FOUND nlohmann-json3-dev)
find_package(Protobuf QUIET)  # ONNX's package file expects it to have been found
leapp_need(Protobuf_FOUND libprotobuf-dev)
find_package(ONNX QUIET)
leapp_need(ONNX_FOUND libonnx-dev)

# Libraries that are loaded into other people's processes take these as headers or static archives.
find_path(LEAPP_FMT_INCLUDE fmt/core.h)
leapp_need(LEAPP_FMT_INCLUDE libfmt-dev)
find_path(LEAPP_XXHASH_INCLUDE xxhash.h)
leapp_need(LEAPP_XXHASH_INCLUDE libxxhash-dev)
find_library(LEAPP_ZSTD_ARCHIVE libzstd.a)
leapp_need(LEAPP_ZSTD_ARCHIVE libzstd-dev)
find_library(LEAPP_LZ4_ARCHIVE liblz4.a)
leapp_need(LEAPP_LZ4_ARCHIVE liblz4-dev)
find_library(LEAPP_YAML_ARCHIVE libyaml.a)
leapp_need(LEAPP_YAML_ARCHIVE libyaml-dev)
find_library(LEAPP_MD_ARCHIVE libmd.a)
leapp_need(LEAPP_MD_ARCHIVE libmd-dev)

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Libraries that leapp needs are missing. On Debian 12 or Ubuntu 24.04, run this and try again:\n"
                      "  sudo apt-get install ${missing}")
endif()
