#include "tensor/npy.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/lfs_pointer.h"
#include "base/text.h"
#include "tensor/strides.h"

namespace leapp {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// NumPy's type strings, less the byte order.
constexpr std::array<std::pair<Dtype, std::string_view>, 12> kTypeCodes{{
    {Dtype::kBool, "b1"},
    {Dtype::kInt8, "i1"},
    {Dtype::kInt16, "i2"},
    {Dtype::kInt32, "i4"},
    {Dtype::kInt64, "i8"},
    {Dtype::kUint8, "u1"},
    {Dtype::kUint16, "u2"},
    {Dtype::kUint32, "u4"},
    {Dtype::kUint64, "u8"},
    {Dtype::kFloat16, "f2"},
    {Dtype::kFloat32, "f4"},
    {Dtype::kFloat64, "f8"},
}};

Error npy_error(const std::string& name, std::string cause,
                std::string remedy = "save the array again with numpy.save") {
  return Error{{.summary = "cannot read " + name, .cause = std::move(cause), .remedy = std::move(remedy)}};
}

struct Header {
  TensorType type;
  bool big_endian = false;
  bool fortran_order = false;
};

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (4, 3), }`.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  Header parse() {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      if (std::erase(missing, key) == 0) throw malformed();
      expect(":");
      if (key == "descr") parse_type();
      if (key == "shape") parse_shape();
      if (key == "fortran_order") header_.fortran_order = boolean();
      take(",");
    }
    if (!missing.empty()) throw malformed();
    if (!header_.type.is_valid()) {
      throw npy_error(name_, formatted("its shape is negative, or beyond {} dimensions or {}", kMaxRank,
                                       size_text(kMaxTensorBytes)));
    }
    return header_;
  }

 private:
  Error malformed() const { return npy_error(name_, "its header is malformed"); }

  Error unsupported(std::string_view elements) const {
    return npy_error(name_, formatted("it holds {}, which no port does", elements),
                     "convert it to the port's type with astype; for bfloat16 use a .safetensors file");
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw malformed();
  }

  bool boolean() {
    if (take("True")) return true;
    expect("False");
    return false;
  }

  std::string_view quoted() {
    const bool single = take("'");
    if (!single) expect("\"");
    const size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) throw malformed();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_type() {
    if (take("[")) throw unsupported("records with named fields");
    std::string_view code = quoted();
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (const auto& [dtype, known] : kTypeCodes) {
      if (known != code) continue;
      header_.type.dtype = dtype;
      return;
    }
    if (code.starts_with('O')) throw unsupported("Python objects");
    if (code.starts_with('c')) throw unsupported("complex numbers");
    if (code.size() > 16 || !is_utf8(code)) throw malformed();
    throw unsupported(formatted("elements of type '{}'", code));
  }

  void parse_shape() {
    expect("(");
    // One extent too many is enough for the type to be refused.
    while (!take(")") && header_.type.shape.size() <= kMaxRank) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc{}) throw malformed();
      rest_.remove_prefix(end - rest_.data());
      header_.type.shape.push_back(extent);
      take("L");  // as Python 2 wrote it
      take(",");
    }
  }

  std::string_view rest_;
  const std::string& name_;
  Header header_;
};

Bytes row_major_little_endian(const Header& header, ByteSpan data) {
  std::vector<int64_t> strides;
  int64_t stride = 1;
  for (size_t axis = 0; header.fortran_order && axis < header.type.shape.size(); ++axis) {
    strides.push_back(stride);
    stride *= header.type.shape[axis];
  }
  Bytes result(data.size());
  transfer(gather_pattern(header.type, strides), data.data(), result.data());
  const auto width = static_cast<ptrdiff_t>(size_of(header.type.dtype));
  for (auto at = result.begin(); header.big_endian && at != result.end(); at += width) {
    std::reverse(at, at + width);
  }
  return result;
}

}  // namespace

Tensor read_npy(const SharedBytes& file, const std::string& name) {
  refuse_lfs_pointer(file, name);
  const std::string_view text = text_of(file.bytes);
  if (text.starts_with("PK")) {
    throw npy_error(name, "it is a zip archive, as numpy.savez (.npz) and torch.save write",
                    "save each array with numpy.save, or all of them in one .safetensors file");
  }
  if (!text.starts_with(kMagic))
    throw npy_error(name, text.empty() ? "it is empty" : "it is not a .npy file");
  if (text.size() < 12) throw npy_error(name, "it ends within its header");
  const auto major = load<uint8_t>(file.bytes, 6);
  if (major < 1 || major > 3) throw npy_error(name, formatted("it has format {}; leapp reads 1 to 3", major));
  const size_t header_at = major == 1 ? 10 : 12;
  const size_t header_bytes = major == 1 ? load<uint16_t>(file.bytes, 8) : load<uint32_t>(file.bytes, 8);
  if (!fits(header_at, header_bytes, text.size())) throw npy_error(name, "it ends within its header");

  const Header header = HeaderParser{text.substr(header_at, header_bytes), name}.parse();
  ByteSpan data = file.bytes.subspan(header_at + header_bytes);
  if (data.size() < header.type.size_bytes()) {
    throw npy_error(name, formatted("it is cut short: {} needs {} bytes and it has {}",
                                    to_string(header.type), header.type.size_bytes(), data.size()));
  }
  data = data.first(header.type.size_bytes());
  if (header.big_endian || header.fortran_order)
    return {header.type, Blob{row_major_little_endian(header, data)}};
  return {header.type, Blob::view_of(data, file.owner, digest_of(data))};
}

bool numpy_has(Dtype dtype) { return dtype != Dtype::kBfloat16; }

void write_npy(const Tensor& tensor, const ByteSink& sink) {
  const TensorType& type = tensor.type;
  assert(numpy_has(type.dtype) && tensor.data.size() == type.size_bytes());
  std::string extents;
  for (const int64_t extent : type.shape) extents += formatted("{},", extent);
  const auto* code = std::ranges::find(kTypeCodes, type.dtype, &std::pair<Dtype, std::string_view>::first);
  std::string header = formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                 size_of(type.dtype) == 1 ? '|' : '<', code->second, extents);
  // The data starts at a multiple of 64, after a newline.
  Bytes start(10);
  header.resize(round_up(start.size() + header.size() + 1, 64) - start.size(), ' ');
  header.back() = '\n';
  std::ranges::copy(bytes_of(kMagic), start.begin());
  store(start, 6, uint8_t{1});
  store(start, 8, static_cast<uint16_t>(header.size()));
  sink(start);
  sink(bytes_of(header));
  tensor.data.stream(sink);
}

}  // namespace leapp
