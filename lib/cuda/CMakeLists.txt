leapp_library(cuda SOURCES driver.cpp DEPENDS base cuda_headers)
