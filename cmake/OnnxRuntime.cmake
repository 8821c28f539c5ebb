# Defines leapp_onnxruntime_headers if ONNX Runtime's C header is found. Its library is never linked.
# ONNXRUNTIME_ROOT, a CMake or environment variable, chooses the SDK: a release archive, a conda prefix or a
# source tree. scripts/onnxruntime.sh looks in the same folders.
function(leapp_find_onnxruntime)
  leapp_chosen_root(ONNXRUNTIME_ROOT root)
  set(folders include include/onnxruntime include/onnxruntime/core/session)
  if(root STREQUAL "")
    find_path(found onnxruntime_c_api.h HINTS "${PROJECT_BINARY_DIR}/onnxruntime/include"
              PATH_SUFFIXES onnxruntime onnxruntime/core/session NO_CACHE)
  else()
    find_path(found onnxruntime_c_api.h PATHS "${root}" PATH_SUFFIXES ${folders} NO_DEFAULT_PATH NO_CACHE)
  endif()

  set(version 0)
  if(found)
    file(STRINGS "${found}/onnxruntime_c_api.h" line REGEX "^#define ORT_API_VERSION +[0-9]+")
    string(REGEX MATCH "[0-9]+" version "${line}")
  endif()
  if(version GREATER_EQUAL 17)
    message(STATUS "Found ONNX Runtime's headers: ${found}")
    add_library(leapp_onnxruntime_headers INTERFACE)
    target_include_directories(leapp_onnxruntime_headers SYSTEM INTERFACE "${found}")
  elseif(root STREQUAL "")
    message(STATUS "Skipping the ONNX Runtime adapter: no headers of release 1.17 or later were found; "
                   "set ONNXRUNTIME_ROOT to choose some")
  else()
    leapp_reject_root(ONNXRUNTIME_ROOT "which has no onnxruntime_c_api.h of release 1.17 or later under include/")
  endif()
endfunction()

leapp_find_onnxruntime()
