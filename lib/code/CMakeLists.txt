# Apart from the analysis, because the recorder takes this one into the traced process.
leapp_library(cubin
  SOURCES attributes.cpp cubin.cpp cubin_sections.cpp debug_tables.cpp elf_image.cpp entry_wait.cpp elf_writer.cpp
          remove_kernels.cpp
  DEPENDS base)

leapp_library(nvrtc SOURCES nvrtc.cpp DEPENDS base PRIVATE leapp_cuda_headers ${CMAKE_DL_LIBS})

leapp_library(effects
  SOURCES arithmetic.cpp constant_banks.cpp dataflow.cpp effects.cpp findings.cpp flow_graph.cpp layout.cpp
          memory_model.cpp opcodes.cpp origins.cpp sass.cpp step.cpp thread_state.cpp
  DEPENDS cubin program
  PRIVATE Threads::Threads)
