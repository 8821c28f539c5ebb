leapp_library(tensor SOURCES strides.cpp type.cpp DEPENDS base)
