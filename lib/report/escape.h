#pragma once

// Names come from users' programs and paths from their shells, so they may hold any bytes.

#include <string>
#include <string_view>

namespace leapp {

/// Valid UTF-8 that a terminal shows as it is, on one line. Control characters, characters that reorder text
/// and invalid bytes become `\xNN`, one for each byte.
std::string printable(std::string_view text);

/// The same, but line breaks stay, each followed by `indent`.
std::string printable_lines(std::string_view text, std::string_view indent);

/// Printable text for an XML element or a quoted attribute. Line breaks stay.
std::string xml_escaped(std::string_view text);

/// A file name for `name`, without an extension, that stays in its folder and is not hidden. Different names
/// give different results: `%`, `/`, a leading dot and what is not printable become `%NN`, and an overlong
/// name is cut and ends in its hash.
std::string file_stem(std::string_view name);

}  // namespace leapp
