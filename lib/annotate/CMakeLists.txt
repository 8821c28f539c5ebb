add_library(leapp_annotate INTERFACE)
target_include_directories(leapp_annotate INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(leapp_annotate INTERFACE ${CMAKE_DL_LIBS})
install(DIRECTORY include/leapp DESTINATION include)
