find_package(doctest REQUIRED)

foreach(folder support stand_in base tensor program code container annotate journal record recover passes onnx
        runtime validate profile report workflow cli python gpu)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
