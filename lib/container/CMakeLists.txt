leapp_library(container
  SOURCES blob_section.cpp cases_file.cpp description_reader.cpp description_writer.cpp features.cpp format1.cpp
          frame.cpp index_reader.cpp index_writer.cpp model_nodes.cpp model_values.cpp program_file.cpp runtime_metadata.cpp wire.cpp yaml.cpp
  DEPENDS program
  PRIVATE nlohmann_json::nlohmann_json "${LEAPP_ZSTD_ARCHIVE}" "${LEAPP_YAML_ARCHIVE}" "${LEAPP_MD_ARCHIVE}")
