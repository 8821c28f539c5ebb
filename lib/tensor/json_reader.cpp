#include "tensor/json_reader.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace leapp {
namespace {

using Json = nlohmann::json;

/// The parser spends about 50 bytes on each `[`, and its callback, which could stop it, makes it quadratic.
bool nests_too_deeply(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end; ++at) {
    if (*at == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (*at == '\\' && at + 1 != end) ++at;
    } else if (*at == '[' || *at == '{') {
      if (++depth > kMaxJsonDepth) return true;
    } else if (*at == ']' || *at == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

JsonDocument::JsonDocument(std::string_view text, Problem problem)
    : problem_(std::move(problem)), root_(std::make_unique<Json>()) {
  if (nests_too_deeply(text)) throw root().error(formatted("is nested more than {} deep", kMaxJsonDepth));
  root_ = std::make_unique<Json>(Json::parse(text.data(), text.data() + text.size(), nullptr, false));
  if (root_->is_discarded()) throw root().error("is not valid JSON");
}

JsonDocument::~JsonDocument() = default;

Error JsonValue::error(std::string_view complaint) const {
  Problem problem = *problem_;
  problem.cause += field_.empty() ? formatted(" {}", complaint) : formatted(": '{}' {}", field_, complaint);
  return Error{std::move(problem)};
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  if (!value_->is_object()) throw error("is not an object");
  const auto& object = value_->get_ref<const Json::object_t&>();
  const auto found = object.find(key);
  if (found == object.end()) return std::nullopt;
  return JsonValue{found->second, found->first, *problem_};
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (const auto found = find(key)) return *found;
  throw error(formatted("lacks '{}'", key));
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  if (!value_->is_object()) throw error("is not an object");
  std::vector<std::pair<std::string, JsonValue>> result;
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>()) {
    result.emplace_back(key, JsonValue{value, key, *problem_});
  }
  return result;
}

std::vector<JsonValue> JsonValue::items() const {
  if (!value_->is_array()) throw error("is not an array");
  std::vector<JsonValue> result;
  result.reserve(value_->size());
  for (const Json& item : value_->get_ref<const Json::array_t&>())
    result.push_back({item, field_, *problem_});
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

bool JsonValue::boolean() const {
  if (!value_->is_boolean()) throw error("is not true or false");
  return value_->get<bool>();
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
