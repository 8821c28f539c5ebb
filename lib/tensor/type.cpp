#include "tensor/type.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "base/text.h"

namespace leapp {
namespace {

struct DtypeInfo {
  Dtype dtype;
  std::string_view name;
  uint64_t size_bytes;
};

constexpr std::array<DtypeInfo, 13> kDtypes{{
    {Dtype::kBool, "bool", 1},
    {Dtype::kInt8, "int8", 1},
    {Dtype::kInt16, "int16", 2},
    {Dtype::kInt32, "int32", 4},
    {Dtype::kInt64, "int64", 8},
    {Dtype::kUint8, "uint8", 1},
    {Dtype::kUint16, "uint16", 2},
    {Dtype::kUint32, "uint32", 4},
    {Dtype::kUint64, "uint64", 8},
    {Dtype::kFloat16, "float16", 2},
    {Dtype::kBfloat16, "bfloat16", 2},
    {Dtype::kFloat32, "float32", 4},
    {Dtype::kFloat64, "float64", 8},
}};

const DtypeInfo& info_of(Dtype dtype) {
  const auto* found = std::ranges::find(kDtypes, dtype, &DtypeInfo::dtype);
  assert(found != kDtypes.end());
  return *found;
}

}  // namespace

std::string_view name_of(Dtype dtype) { return info_of(dtype).name; }

std::optional<Dtype> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kDtypes, name, &DtypeInfo::name);
  return found == kDtypes.end() ? std::nullopt : std::optional{found->dtype};
}

std::optional<Dtype> dtype_of_code(int64_t code) {
  for (const DtypeInfo& info : kDtypes) {
    if (static_cast<int64_t>(info.dtype) == code) return info.dtype;
  }
  return std::nullopt;
}

uint64_t size_of(Dtype dtype) { return info_of(dtype).size_bytes; }

bool is_floating(Dtype dtype) { return name_of(dtype).find("float") != std::string_view::npos; }

bool TensorType::is_valid() const {
  uint64_t size = size_of(dtype);
  for (const int64_t extent : shape) {
    if (extent < 0 || static_cast<uint64_t>(extent) > kMaxTensorBytes / size) return false;
    size *= std::max<uint64_t>(extent, 1);
  }
  return shape.size() <= kMaxRank;
}

uint64_t TensorType::element_count() const {
  uint64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

uint64_t TensorType::size_bytes() const { return element_count() * size_of(dtype); }

std::string to_string(const TensorType& type) {
  std::vector<std::string> extents;
  extents.reserve(type.shape.size());
  for (const int64_t extent : type.shape) extents.push_back(std::to_string(extent));
  return formatted("{}[{}]", name_of(type.dtype), joined(extents, ","));
}

}  // namespace leapp
