#include "tensor/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/lfs_pointer.h"
#include "base/text.h"
#include "tensor/json_reader.h"

namespace leapp {
namespace {

constexpr const char* kMetadataKey = "__metadata__";
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

struct TypeCode {
  Dtype dtype;
  std::string_view code;
};

constexpr std::array<TypeCode, 13> kTypeCodes{{
    {Dtype::kBool, "BOOL"},
    {Dtype::kInt8, "I8"},
    {Dtype::kInt16, "I16"},
    {Dtype::kInt32, "I32"},
    {Dtype::kInt64, "I64"},
    {Dtype::kUint8, "U8"},
    {Dtype::kUint16, "U16"},
    {Dtype::kUint32, "U32"},
    {Dtype::kUint64, "U64"},
    {Dtype::kFloat16, "F16"},
    {Dtype::kBfloat16, "BF16"},
    {Dtype::kFloat32, "F32"},
    {Dtype::kFloat64, "F64"},
}};

Problem unreadable(const std::string& name, std::string cause) {
  return {.summary = "cannot read " + name,
          .cause = std::move(cause),
          .remedy = "give a whole safetensors file, with tensors of the ports' types"};
}

/// A tensor whose bytes have not been looked at yet.
struct Entry {
  std::string key;
  uint64_t offset = 0;
  uint64_t size_bytes = 0;
  std::optional<TensorType> type;  ///< unset for a tensor that is left out
};

Entry read_entry(const std::string& key, const JsonValue& fields, bool may_skip) {
  const std::string& code = fields["dtype"].text();
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (known == kTypeCodes.end() && !may_skip)
    throw fields.error(formatted("has type {}, which no port has", code));
  const std::vector<JsonValue> offsets = fields["data_offsets"].items(2);
  Entry entry{key, offsets[0].integer<uint64_t>()};
  entry.size_bytes = offsets[1].integer<uint64_t>() - entry.offset;
  if (known == kTypeCodes.end()) return entry;
  entry.type = fields["shape"].tensor_type(known->dtype);
  if (entry.size_bytes != entry.type->size_bytes()) {
    throw fields.error(
        formatted("does not have the {} bytes of {}", entry.type->size_bytes(), to_string(*entry.type)));
  }
  return entry;
}

}  // namespace

Safetensors read_safetensors(const SharedBytes& file, const std::string& name,
                             const std::function<bool(const std::string&)>& may_skip) {
  refuse_lfs_pointer(file, name);
  const std::string_view text = text_of(file.bytes);
  if (text.empty()) throw Error{unreadable(name, "it is empty")};
  if (text.size() < 9 || text[8] != '{') throw Error{unreadable(name, "it is not a safetensors file")};
  const auto header_bytes = load<uint64_t>(file.bytes, 0);
  if (header_bytes > std::min<uint64_t>(kMaxHeaderBytes, text.size() - 8)) {
    throw Error{
        unreadable(name, formatted("it declares a header of {} bytes, and has {} in all; the limit is {}",
                                   header_bytes, text.size(), kMaxHeaderBytes))};
  }
  const JsonDocument header{text.substr(8, header_bytes), unreadable(name, "its header")};
  Safetensors contents;
  std::vector<Entry> entries;
  for (const auto& [key, value] : header.root().members()) {
    if (key != kMetadataKey) {
      entries.push_back(read_entry(key, value, may_skip && may_skip(key)));
      continue;
    }
    if (value.is_null()) continue;
    for (const auto& [field, item] : value.members()) contents.metadata[field] = item.text();
  }

  // The format has the tensors tile the data, which also keeps a small file from asking for much hashing.
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair{entry.offset, entry.size_bytes}; });
  const ByteSpan data = file.bytes.subspan(8 + header_bytes);
  uint64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.offset != end) throw Error{unreadable(name, "its tensors overlap or leave a gap")};
    if (!fits(end, entry.size_bytes, data.size())) {
      throw Error{unreadable(name, formatted("it is cut short, within '{}'", entry.key))};
    }
    const ByteSpan bytes = data.subspan(end, entry.size_bytes);
    if (entry.type)
      contents.tensors[entry.key] = {*entry.type, Blob::view_of(bytes, file.owner, digest_of(bytes))};
    end += bytes.size();
  }
  if (end != data.size()) throw Error{unreadable(name, "it has bytes after its last tensor")};
  return contents;
}

void write_safetensors(const Safetensors& contents, const ByteSink& sink) {
  if (contents.tensors.contains(kMetadataKey)) {
    throw Error{{.summary = formatted("cannot write a tensor called '{}'", kMetadataKey),
                 .cause = "safetensors reserves that name",
                 .remedy = "rename the port"}};
  }
  nlohmann::json header = nlohmann::json::object();
  if (!contents.metadata.empty()) header[kMetadataKey] = contents.metadata;
  std::vector<const Blob*> order;
  uint64_t end = 0;
  // Widest elements first, so that every tensor is aligned although there may be no gaps.
  for (const uint64_t width : {8, 4, 2, 1}) {
    for (const auto& [key, tensor] : contents.tensors) {
      if (size_of(tensor.type.dtype) != width) continue;
      assert(tensor.data.size() == tensor.type.size_bytes());
      header[key] = {{"dtype", std::ranges::find(kTypeCodes, tensor.type.dtype, &TypeCode::dtype)->code},
                     {"shape", tensor.type.shape},
                     {"data_offsets", {end, end + tensor.data.size()}}};
      end += tensor.data.size();
      order.push_back(&tensor.data);
    }
  }
  std::string text = header.dump();
  const uint64_t header_bytes = round_up(text.size(), 8);
  if (header_bytes > kMaxHeaderBytes) {
    throw Error{{.summary = formatted("cannot write {} in one file", counted(order.size(), "tensor")),
                 .cause = formatted("a safetensors header holds at most {} bytes", kMaxHeaderBytes),
                 .remedy = "keep fewer calls or fewer ports"}};
  }
  text.resize(header_bytes, ' ');
  sink(std::as_bytes(std::span{&header_bytes, 1}));
  sink(bytes_of(text));
  for (const Blob* data : order) data->stream(sink);
}

}  // namespace leapp
