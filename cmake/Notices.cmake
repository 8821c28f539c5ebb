# Installs the copyright notices and licences of the code of other projects that leapp's files hold. They are copied
# from where each library installed them, so they describe the versions that were built with.
set(notices_folder share/doc/leapp/notices)

# leapp_debian_notice(COMPONENT NAME PACKAGE)
function(leapp_debian_notice component name package)
  set(notice "${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright")
  if(NOT EXISTS "${notice}")
    message(WARNING "Packages of leapp will lack the notice of ${name}, because there is no ${notice}. "
                    "Before you distribute one, add that notice to its ${notices_folder}.")
    return()
  endif()
  # Debian's notices refer to the texts of the common licences instead of quoting them.
  file(READ "${notice}" text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" references "${text}")
  list(REMOVE_DUPLICATES references)
  foreach(file IN ITEMS "${notice}" LISTS references)
    if(EXISTS "${file}")
      cmake_path(GET file FILENAME file_name)
      file(REAL_PATH "${file}" file)
      install(FILES "${file}" DESTINATION "${notices_folder}/${name}" RENAME "${file_name}" COMPONENT ${component})
    endif()
  endforeach()
endfunction()

# These are compiled into leapp's own files, from headers or static archives.
leapp_debian_notice(core cli11 libcli11-dev)
leapp_debian_notice(core fmt libfmt-dev)
leapp_debian_notice(core libmd libmd-dev)
leapp_debian_notice(core libyaml libyaml-dev)
leapp_debian_notice(core lz4 liblz4-dev)
leapp_debian_notice(core nlohmann-json nlohmann-json3-dev)
leapp_debian_notice(core xxhash libxxhash-dev)
leapp_debian_notice(core zstd libzstd-dev)
# These are in lib/leapp, and the inline functions of their headers are compiled in as well.
leapp_debian_notice(core onnx libonnx-dev)
leapp_debian_notice(core protobuf libprotobuf-dev)
leapp_debian_notice(core spdlog libspdlog-dev)
# This is only in lib/leapp, for protobuf.
leapp_debian_notice(dependencies zlib zlib1g)

# The adapter holds the inline functions of PyTorch's stable ABI.
if(TARGET leapp_torch)
  file(GLOB torch_notices "${LEAPP_TORCH_DIR}/../torch-*.dist-info/licenses/*" "${LEAPP_TORCH_DIR}/LICENSE*"
       "${LEAPP_TORCH_DIR}/../torch-*.dist-info/LICENSE*" "${LEAPP_TORCH_DIR}/../torch-*.dist-info/NOTICE*")
  if(torch_notices)
    install(FILES ${torch_notices} DESTINATION "${notices_folder}/pytorch")
  else()
    message(WARNING "Packages of leapp will lack the notice of PyTorch, because ${LEAPP_TORCH_DIR} has none. "
                    "Before you distribute one, add that notice to its ${notices_folder}.")
  endif()
endif()
