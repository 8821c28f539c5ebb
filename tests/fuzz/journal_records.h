#pragma once

#include "journal/layout.h"
#include "journal/reader.h"

namespace leapp::fuzz {

/// A journal's whole records, each with its tag and size.
inline std::vector<ByteSpan> records_of(ByteSpan file) {
  std::vector<ByteSpan> records;
  for (size_t at = journal::kHeaderBytes; fits(at, journal::kRecordHeaderBytes, file.size());) {
    const auto size = load<uint64_t>(file, at + 1);
    if (!fits(at + journal::kRecordHeaderBytes, size, file.size())) break;
    at += records.emplace_back(file.subspan(at, journal::kRecordHeaderBytes + size)).size();
  }
  return records;
}

}  // namespace leapp::fuzz
