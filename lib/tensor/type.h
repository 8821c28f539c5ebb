#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace leapp {

/// The values are ONNX's, and those of `leapp_dtype` in the public headers.
enum class Dtype {
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
};

/// As NumPy and PyTorch spell it: "float32".
std::string_view name_of(Dtype dtype);
std::optional<Dtype> parse_dtype(std::string_view name);
std::optional<Dtype> dtype_of_code(int64_t code);
uint64_t size_of(Dtype dtype);
bool is_floating(Dtype dtype);

using Shape = std::vector<int64_t>;

constexpr size_t kMaxRank = 16;
constexpr uint64_t kMaxTensorBytes = uint64_t{1} << 40;

/// A dense, row-major tensor's element type and shape.
struct TensorType {
  Dtype dtype = Dtype::kUint8;
  Shape shape;

  /// False for a negative extent, or beyond kMaxRank or kMaxTensorBytes. The sizes below need it true.
  bool is_valid() const;
  uint64_t element_count() const;
  uint64_t size_bytes() const;

  bool operator==(const TensorType&) const = default;
};

/// "float32[4,3]".
std::string to_string(const TensorType& type);

}  // namespace leapp
