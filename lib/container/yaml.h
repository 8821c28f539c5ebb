#pragma once

// Checked access to YAML, and a way to write it, over libyaml. That is a C library with a static archive, so
// the runtime can carry it into other people's processes.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"

struct yaml_document_s;

namespace leapp {

constexpr size_t kMaxYamlBytes = size_t{16} << 20;

struct DeleteYaml {
  void operator()(yaml_document_s* document) const noexcept;
};

class YamlDocument;

/// A node of a YamlDocument, which must outlive it. Aliases and merge keys are resolved, and null counts as
/// an empty list or mapping. Whatever is missing or of another kind throws an Error that gives its line.
class YamlValue {
 public:
  YamlValue operator[](std::string_view key) const;

  /// Nothing for a key whose value is null, too.
  std::optional<YamlValue> find(std::string_view key) const;

  std::vector<std::pair<std::string, YamlValue>> members() const;
  std::vector<YamlValue> items() const;
  std::string text() const;
  bool is_text() const;

  /// `complaint` follows the line's number.
  Error error(std::string_view complaint) const;

 private:
  friend class YamlDocument;

  YamlValue(const YamlDocument& document, int node) : document_(&document), node_(node) {}

  bool is_null() const;

  const YamlDocument* document_;
  int node_;
};

class YamlDocument {
 public:
  /// `text` is UTF-8, or UTF-16 with its mark. Every Error has the summary and the remedy of `problem`.
  YamlDocument(ByteSpan text, Problem problem);

  YamlValue root() const { return {*this, 1}; }

 private:
  friend class YamlValue;

  Problem problem_;
  std::unique_ptr<yaml_document_s, DeleteYaml> document_;
};

/// Builds a document whose root is a mapping.
class YamlWriter {
 public:
  enum class Node : int { kRoot = 1 };
  enum class Layout { kBlock, kInline };

  YamlWriter();

  /// Quoted wherever a reader might take it for anything but text. Throws Error unless it is UTF-8.
  Node text(std::string_view value);

  /// A number or `null`.
  Node literal(std::string_view value);

  Node list(const std::vector<Node>& items, Layout layout = Layout::kInline);
  Node list_of_text(const std::vector<std::string>& items);
  Node mapping(Layout layout = Layout::kBlock);
  void set(Node mapping, std::string_view key, Node value);

  std::string finish() &&;

 private:
  Node scalar(std::string_view value, bool quoted);

  std::unique_ptr<yaml_document_s, DeleteYaml> document_;
};

}  // namespace leapp
