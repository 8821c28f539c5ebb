leapp_library(cuda SOURCES context.cpp device.cpp driver.cpp handles.cpp DEPENDS base cuda_headers)
