#include "tensor/json_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leapp {
namespace {

using Json = nlohmann::json;

/// An array or an object that the scan is within.
struct Level {
  const JsonLimit* limit = nullptr;
  size_t commas = 0;
};

/// The quote that closes the string whose contents start at `at`, or else `end`.
const char* closing_quote(const char* at, const char* end) {
  for (; at != end && *at != '"'; ++at) {
    if (*at == '\\' && at + 1 != end) ++at;
  }
  return at;
}

/// How the text passes a limit, if it does. This comes before parsing, since the parser spends about 50 bytes
/// on each `[`, and its callback, which could stop it, makes it quadratic.
std::optional<std::string> find_excess(std::string_view text, std::span<const JsonLimit> limits) {
  std::vector<Level> levels;
  std::string_view key;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end; ++at) {
    if (*at == '"') {
      const char* const start = at + 1;
      at = closing_quote(start, end);
      if (at == end) break;
      key = {start, at};
    } else if (*at == '[' || *at == '{') {
      if (levels.size() == kMaxJsonDepth) return formatted("is nested more than {} deep", kMaxJsonDepth);
      const auto limit = *at == '[' ? std::ranges::find(limits, key, &JsonLimit::key) : limits.end();
      levels.push_back({limit == limits.end() ? nullptr : &*limit});
      key = {};
    } else if ((*at == ']' || *at == '}') && !levels.empty()) {
      levels.pop_back();
    } else if (*at == ',' && !levels.empty()) {
      key = {};
      Level& level = levels.back();
      if (level.limit != nullptr && ++level.commas == level.limit->most_items)
        return formatted("lists more {} than the limit of {}", level.limit->key, level.limit->most_items);
    }
  }
  return std::nullopt;
}

}  // namespace

JsonDocument::JsonDocument(std::string_view text, Problem problem, std::span<const JsonLimit> limits)
    : problem_(std::move(problem)), root_(std::make_unique<Json>()) {
  if (const auto excess = find_excess(text, limits)) throw root().error(*excess);
  root_ = std::make_unique<Json>(Json::parse(text.data(), text.data() + text.size(), nullptr, false));
  if (root_->is_discarded()) throw root().error("is not valid JSON");
}

JsonDocument::~JsonDocument() = default;

std::optional<std::string> JsonDocument::find_unread_member(std::string_view skipped) const {
  std::vector<std::pair<std::string_view, const Json*>> pending{{{}, root_.get()}};
  while (!pending.empty()) {
    const auto [field, value] = pending.back();
    pending.pop_back();
    for (auto item = value->begin(); item != value->end(); ++item) {
      const std::string_view key = value->is_object() ? std::string_view{item.key()} : field;
      if (key == skipped) continue;
      if (value->is_object() && !read_.contains({field, key})) return std::string{key};
      if (item->is_structured()) pending.emplace_back(key, &*item);
    }
  }
  return std::nullopt;
}

Error JsonValue::error(std::string_view complaint) const {
  Problem problem = document_->problem_;
  problem.cause += field_.empty() ? formatted(" {}", complaint) : formatted(": '{}' {}", field_, complaint);
  return Error{std::move(problem)};
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  if (!value_->is_object()) throw error("is not an object");
  const auto& object = value_->get_ref<const Json::object_t&>();
  const auto found = object.find(key);
  if (found == object.end()) return std::nullopt;
  document_->read_.insert({field_, found->first});
  return JsonValue{found->second, found->first, *document_};
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (const auto found = find(key)) return *found;
  throw error(formatted("lacks '{}'", key));
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  if (!value_->is_object()) throw error("is not an object");
  std::vector<std::pair<std::string, JsonValue>> result;
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>()) {
    result.emplace_back(key, JsonValue{value, key, *document_});
  }
  return result;
}

std::vector<JsonValue> JsonValue::items() const {
  if (!value_->is_array()) throw error("is not an array");
  std::vector<JsonValue> result;
  result.reserve(value_->size());
  for (const Json& item : value_->get_ref<const Json::array_t&>())
    result.push_back({item, field_, *document_});
  return result;
}

std::vector<JsonValue> JsonValue::items(size_t count) const {
  if (value_->size() != count) throw error(formatted("does not have {}", counted(count, "item")));
  return items();
}

const std::string& JsonValue::text() const {
  if (!value_->is_string()) throw error("is not a string");
  return value_->get_ref<const std::string&>();
}

bool JsonValue::is_null() const { return value_->is_null(); }

bool JsonValue::boolean() const {
  if (!value_->is_boolean()) throw error("is not true or false");
  return value_->get<bool>();
}

double JsonValue::magnitude() const {
  if (!value_->is_number() || value_->get<double>() < 0) throw error("is not a number from 0 up");
  return value_->get<double>();
}

uint64_t JsonValue::integer_bits(int64_t least, uint64_t most) const {
  const bool in_range = value_->is_number_unsigned()
                            ? value_->get<uint64_t>() <= most
                            : value_->is_number_integer() && value_->get<int64_t>() >= least;
  if (!in_range) throw error(formatted("is not an integer from {} to {}", least, most));
  return value_->get<uint64_t>();
}

TensorType JsonValue::tensor_type(Dtype dtype) const {
  TensorType type{dtype};
  for (const JsonValue& extent : items()) type.shape.push_back(extent.integer<int64_t>());
  if (type.is_valid()) return type;
  throw error(formatted("is negative, or beyond {} dimensions or {}", kMaxRank, size_text(kMaxTensorBytes)));
}

}  // namespace leapp
