leapp_library(container
  SOURCES blob_section.cpp bundle_checksum.cpp cases_file.cpp description_reader.cpp description_writer.cpp
          external_data.cpp features.cpp format1.cpp frame.cpp index_reader.cpp index_writer.cpp model_nodes.cpp
          model_outline.cpp model_values.cpp model_wiring.cpp program_file.cpp runtime_metadata.cpp wire.cpp yaml.cpp
  DEPENDS program
  PRIVATE nlohmann_json::nlohmann_json "${LEAPP_ZSTD_ARCHIVE}" "${LEAPP_YAML_ARCHIVE}" "${LEAPP_MD_ARCHIVE}")
