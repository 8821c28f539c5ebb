#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace leapp {

/// An XXH3 128-bit hash. It detects damage and identifies content; it does not resist forgery.
struct Digest {
  uint64_t high = 0;
  uint64_t low = 0;

  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(ByteSpan bytes);

/// 32 lower-case hexadecimal digits.
std::string to_hex(const Digest& digest);
std::optional<Digest> parse_digest(std::string_view hex);

/// Gives what `digest_of` gives, for bytes that arrive in pieces.
class Hasher {
 public:
  Hasher();
  ~Hasher();

  void add(ByteSpan bytes);
  Digest digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leapp
