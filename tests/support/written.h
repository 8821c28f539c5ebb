#pragma once

#include <memory>
#include <string>

#include "base/blob.h"
#include "base/file.h"

namespace leapp {

/// All that `write` gives to its sink.
template <typename Write>
std::string written_by(Write write) {
  std::string text;
  write(ByteSink{[&](ByteSpan piece) { text += text_of(piece); }});
  return text;
}

/// `text` as a file in memory.
inline SharedBytes file_of(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {bytes_of(*owner), owner};
}

/// `text` with its first `from`, which must be there, replaced.
inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace leapp
