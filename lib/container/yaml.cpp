#include "container/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <array>
#include <new>
#include <set>

#include "base/text.h"

namespace leapp {
namespace {

constexpr int kMaxYamlDepth = 32;

/// libyaml fails in these calls only for want of memory.
int must(int result) {
  if (result == 0) throw std::bad_alloc{};
  return result;
}

Error with_cause(Problem problem, std::string cause) {
  problem.cause = std::move(cause);
  return Error{std::move(problem)};
}

class Parser {
 public:
  Parser(ByteSpan text, const Problem& problem) : problem_(problem) {
    must(yaml_parser_initialize(&parser_));
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { yaml_parser_delete(&parser_); }

  /// libyaml's time grows with the square of the depth, and with that of the number of anchors.
  void check_limits() {
    constexpr int kMaxAnchors = 10'000;
    int anchors = 0;
    for (int depth = 0; parser_.state != YAML_PARSE_END_STATE;) {
      yaml_event_t event;
      check(yaml_parser_parse(&parser_, &event));
      const yaml_event_type_t type = event.type;
      const bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
      // All three kinds of node start with this member.
      if ((opens || type == YAML_SCALAR_EVENT) && event.data.scalar.anchor != nullptr) ++anchors;
      yaml_event_delete(&event);
      if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) --depth;
      if ((opens && ++depth > kMaxYamlDepth) || anchors > kMaxAnchors)
        throw with_cause(problem_, "it is nested too deeply, or has too many anchors");
    }
  }

  void load(yaml_document_t& document) { check(yaml_parser_load(&parser_, &document)); }

 private:
  void check(int succeeded) const {
    if (succeeded != 0) return;
    const size_t line = (parser_.error == YAML_READER_ERROR ? parser_.mark : parser_.problem_mark).line + 1;
    throw with_cause(problem_, formatted("it is not YAML: near line {}, {}", line,
                                         parser_.problem != nullptr ? parser_.problem : "memory ran out"));
  }

  const Problem& problem_;
  yaml_parser_t parser_{};
};

/// Whether every version of YAML reads it as this text without quotes.
bool is_plain(std::string_view text) {
  std::string lower;
  for (const char next : text)
    lower += next >= 'A' && next <= 'Z' ? static_cast<char>(next - 'A' + 'a') : next;
  constexpr std::array kWords{"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  return !lower.empty() && lower.front() >= 'a' && lower.front() <= 'z' && lower.back() != ' ' &&
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_./ ") == std::string::npos &&
         std::ranges::find(kWords, lower) == kWords.end();
}

}  // namespace

void DeleteYaml::operator()(yaml_document_t* document) const noexcept {
  yaml_document_delete(document);
  delete document;
}

YamlDocument::YamlDocument(ByteSpan text, Problem problem)
    : problem_(std::move(problem)), document_(new yaml_document_t{}) {
  if (text.size() > kMaxYamlBytes)
    throw with_cause(problem_, "it is larger than " + size_text(kMaxYamlBytes));
  Parser{text, problem_}.check_limits();
  Parser{text, problem_}.load(*document_);
  if (yaml_document_get_root_node(document_.get()) == nullptr) throw with_cause(problem_, "it holds nothing");
}

Error YamlValue::error(std::string_view complaint) const {
  const size_t line = yaml_document_get_node(document_->document_.get(), node_)->start_mark.line + 1;
  return with_cause(document_->problem_, formatted("at line {}, {}", line, complaint));
}

bool YamlValue::is_text() const {
  return yaml_document_get_node(document_->document_.get(), node_)->type == YAML_SCALAR_NODE;
}

bool YamlValue::is_null() const {
  if (!is_text()) return false;
  const auto& scalar = yaml_document_get_node(document_->document_.get(), node_)->data.scalar;
  constexpr std::array kNulls{"", "~", "null", "Null", "NULL"};
  return scalar.style == YAML_PLAIN_SCALAR_STYLE && std::ranges::find(kNulls, text()) != kNulls.end();
}

std::string YamlValue::text() const {
  if (!is_text()) throw error("a list or a mapping stands where text should");
  const auto& scalar = yaml_document_get_node(document_->document_.get(), node_)->data.scalar;
  return {reinterpret_cast<const char*>(scalar.value), scalar.length};
}

std::vector<YamlValue> YamlValue::items() const {
  if (is_null()) return {};
  const yaml_node_t& node = *yaml_document_get_node(document_->document_.get(), node_);
  if (node.type != YAML_SEQUENCE_NODE) throw error("a list is expected");
  std::vector<YamlValue> items;
  for (const int item : std::span{node.data.sequence.items.start, node.data.sequence.items.top})
    items.push_back({*document_, item});
  return items;
}

std::vector<std::pair<std::string, YamlValue>> YamlValue::members() const {
  std::vector<std::pair<std::string, YamlValue>> members;
  if (is_null()) return members;
  std::set<std::string> keys;
  std::set<int> visited;
  // This mapping, then those that it merges. The first to have a key gives its value.
  std::vector<YamlValue> pending{*this};
  for (size_t at = 0; at < pending.size(); ++at) {
    if (!visited.insert(pending[at].node_).second) continue;
    const yaml_node_t& node = *yaml_document_get_node(document_->document_.get(), pending[at].node_);
    if (node.type != YAML_MAPPING_NODE) throw pending[at].error("a mapping is expected");
    for (const yaml_node_pair_t& pair :
         std::span{node.data.mapping.pairs.start, node.data.mapping.pairs.top}) {
      const YamlValue key{*document_, pair.key};
      const YamlValue value{*document_, pair.value};
      const auto node_of = [&](int id) { return yaml_document_get_node(document_->document_.get(), id); };
      if (key.text() == "<<" && node_of(pair.key)->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        const bool several = node_of(pair.value)->type == YAML_SEQUENCE_NODE;
        std::ranges::copy(several ? value.items() : std::vector{value}, std::back_inserter(pending));
      } else if (keys.insert(key.text()).second) {
        members.emplace_back(key.text(), value);
      } else if (at == 0) {
        throw key.error(formatted("the key '{}' comes a second time", key.text()));
      }
    }
  }
  return members;
}

std::optional<YamlValue> YamlValue::find(std::string_view key) const {
  for (const auto& [name, value] : members()) {
    if (name == key && !value.is_null()) return value;
  }
  return std::nullopt;
}

YamlValue YamlValue::operator[](std::string_view key) const {
  if (const std::optional<YamlValue> value = find(key)) return *value;
  throw error(formatted("the mapping lacks '{}'", key));
}

YamlWriter::YamlWriter() : document_(new yaml_document_t{}) {
  must(yaml_document_initialize(document_.get(), nullptr, nullptr, nullptr, 1, 1));
  mapping();
}

YamlWriter::Node YamlWriter::scalar(std::string_view value, bool quoted) {
  const std::string whole{value};  // never null, even when empty
  return Node{must(yaml_document_add_scalar(
      document_.get(), nullptr, reinterpret_cast<const yaml_char_t*>(whole.c_str()),
      static_cast<int>(whole.size()), quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE))};
}

YamlWriter::Node YamlWriter::text(std::string_view value) {
  if (is_utf8(value)) return scalar(value, !is_plain(value));
  throw Error{{.summary = formatted("cannot write '{}' in YAML", value),
               .cause = "it is not UTF-8",
               .remedy = "choose another name"}};
}

YamlWriter::Node YamlWriter::literal(std::string_view value) { return scalar(value, false); }

YamlWriter::Node YamlWriter::list(const std::vector<Node>& items, Layout layout) {
  const int list = must(yaml_document_add_sequence(
      document_.get(), nullptr,
      layout == Layout::kInline ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
  for (const Node item : items)
    must(yaml_document_append_sequence_item(document_.get(), list, static_cast<int>(item)));
  return Node{list};
}

YamlWriter::Node YamlWriter::list_of_text(const std::vector<std::string>& items) {
  std::vector<Node> nodes(items.size());
  std::ranges::transform(items, nodes.begin(), [&](const std::string& item) { return text(item); });
  return list(nodes);
}

YamlWriter::Node YamlWriter::mapping(Layout layout) {
  return Node{must(yaml_document_add_mapping(
      document_.get(), nullptr,
      layout == Layout::kInline ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE))};
}

void YamlWriter::set(Node mapping, std::string_view key, Node value) {
  must(yaml_document_append_mapping_pair(document_.get(), static_cast<int>(mapping),
                                         static_cast<int>(text(key)), static_cast<int>(value)));
}

std::string YamlWriter::finish() && {
  std::string result;
  const auto append = [](void* to, unsigned char* bytes, size_t size) noexcept {
    try {
      static_cast<std::string*>(to)->append(reinterpret_cast<const char*>(bytes), size);
      return 1;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  };
  yaml_emitter_t emitter;
  must(yaml_emitter_initialize(&emitter));
  // It escapes all that is not ASCII, so a reader's locale does not matter.
  yaml_emitter_set_output(&emitter, append, &result);
  yaml_emitter_set_width(&emitter, -1);
  const int succeeded = yaml_emitter_dump(&emitter, document_.get());  // which empties the document
  yaml_emitter_delete(&emitter);
  must(succeeded);
  return result;
}

}  // namespace leapp
