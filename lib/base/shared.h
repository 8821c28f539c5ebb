#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

namespace leapp {

/// An immutable value whose copies share one object. It takes little room in what holds it, however large the
/// value is.
template <typename Value>
class Shared {
 public:
  Shared() = default;
  Shared(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}

  const Value& operator*() const {
    static const Value kDefault{};
    return value_ != nullptr ? *value_ : kDefault;
  }
  const Value* operator->() const { return &**this; }
  operator const Value&() const { return **this; }

 private:
  std::shared_ptr<const Value> value_;
};

/// A text that very many records have in common.
class SharedText : public Shared<std::string> {
 public:
  using Shared::Shared;

  friend bool operator==(const SharedText& one, const SharedText& other) { return *one == *other; }
  friend auto operator<=>(const SharedText& one, const SharedText& other) { return *one <=> *other; }
};

}  // namespace leapp

template <>
struct fmt::formatter<leapp::SharedText> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const leapp::SharedText& text, format_context& context) {
    return std::copy(text->begin(), text->end(), context.out());
  }
};
