# Apart from the analysis, because the recorder takes this one into the traced process.
leapp_library(cubin
  SOURCES attributes.cpp cubin.cpp cubin_sections.cpp debug_tables.cpp elf_image.cpp entry_wait.cpp elf_writer.cpp
          cubin_needs.cpp prologue.cpp sm90.cpp remove_kernels.cpp
  DEPENDS base)

leapp_library(ptx SOURCES ptx_functions.cpp ptx_needs.cpp ptx_outline.cpp ptx_rewrite.cpp ptx_tokens.cpp DEPENDS base)

leapp_library(fatbin SOURCES fatbin.cpp DEPENDS cubin PRIVATE "${LEAPP_LZ4_ARCHIVE}" "${LEAPP_ZSTD_ARCHIVE}")

leapp_library(compile_cache SOURCES compile_cache.cpp DEPENDS base)

leapp_library(nvrtc SOURCES nvrtc.cpp DEPENDS base PRIVATE leapp_cuda_headers ${CMAKE_DL_LIBS})

leapp_library(effects
  SOURCES arithmetic.cpp constant_banks.cpp dataflow.cpp effects.cpp execution.cpp findings.cpp flow_graph.cpp
          layout.cpp memory_model.cpp opcodes.cpp provenance.cpp sass.cpp special_registers.cpp thread_state.cpp
  DEPENDS cubin program
  PRIVATE Threads::Threads)
