#pragma once

// Checked access to JSON from an untrusted file. Whatever is missing, mistyped or out of range throws an
// Error that names the field.

#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "tensor/type.h"

namespace leapp {

/// It leaves room for the nested blocks of a later release, whose files must be refused by their features.
constexpr int kMaxJsonDepth = 64;

/// The most items that an array under this key may have, at any depth. A longer one is refused unparsed.
struct JsonLimit {
  std::string_view key;
  size_t most_items = 0;
};

class JsonDocument;

/// A value within a JsonDocument, which must outlive it.
class JsonValue {
 public:
  JsonValue operator[](std::string_view key) const;
  std::optional<JsonValue> find(std::string_view key) const;
  std::vector<std::pair<std::string, JsonValue>> members() const;
  std::vector<JsonValue> items() const;

  /// The items of an array that must have `count` of them.
  std::vector<JsonValue> items(size_t count) const;

  const std::string& text() const;
  bool boolean() const;
  bool is_null() const;

  /// A number that is not negative.
  double magnitude() const;

  template <typename Integer>
  Integer integer() const {
    using Limits = std::numeric_limits<Integer>;
    return static_cast<Integer>(integer_bits(Limits::min(), Limits::max()));
  }

  /// This array as the shape of a valid tensor.
  TensorType tensor_type(Dtype dtype) const;

  /// `complaint` follows the field's name: "is not a digest".
  Error error(std::string_view complaint) const;

 private:
  friend class JsonDocument;

  JsonValue(const nlohmann::json& value, std::string_view field, const JsonDocument& document)
      : value_(&value), field_(field), document_(&document) {}

  uint64_t integer_bits(int64_t least, uint64_t most) const;

  const nlohmann::json* value_;
  std::string_view field_;
  const JsonDocument* document_;
};

class JsonDocument {
 public:
  /// Every Error has the summary and the remedy of `problem`, whose cause names the text: "its header".
  JsonDocument(std::string_view text, Problem problem, std::span<const JsonLimit> limits = {});
  ~JsonDocument();

  JsonValue root() const { return {*root_, {}, *this}; }

  /// Returns the name of a member that the reader does not know, if there is one: a member that was never
  /// looked up in any object under the same key. Members called `skipped` are passed over, with their
  /// contents.
  std::optional<std::string> find_unread_member(std::string_view skipped) const;

 private:
  friend class JsonValue;

  Problem problem_;
  mutable std::set<std::pair<std::string_view, std::string_view>> read_;  ///< an object's key, and a member's
  std::unique_ptr<const nlohmann::json> root_;
};

}  // namespace leapp
