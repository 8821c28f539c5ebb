#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace leapp {

/// Cuts PTX into words, strings and single marks, and passes over comments.
class PtxTokens {
 public:
  explicit PtxTokens(std::string_view text) : rest_(text) {}

  /// A part of the text; empty at its end.
  std::string_view next();

 private:
  std::string_view rest_;
};

/// Whether a token can name a function or a variable, as a directive, a number or a mark cannot.
bool is_ptx_name(std::string_view token);

/// The number that `text` starts with, or 0.
uint32_t leading_number(std::string_view text);

[[noreturn]] void reject_ptx(std::string cause);

}  // namespace leapp
