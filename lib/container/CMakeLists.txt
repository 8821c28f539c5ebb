leapp_library(container
  SOURCES blob_section.cpp cases_file.cpp frame.cpp index_reader.cpp index_writer.cpp model_nodes.cpp
          program_file.cpp runtime_metadata.cpp wire.cpp
  DEPENDS program
  PRIVATE nlohmann_json::nlohmann_json "${LEAPP_ZSTD_ARCHIVE}")
