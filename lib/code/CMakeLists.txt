# Apart from the analysis, because the recorder takes this one into the traced process.
leapp_library(cubin SOURCES cubin.cpp elf_image.cpp DEPENDS base)
