#include "tensor/type.h"

#include <doctest/doctest.h>

namespace leapp {

TEST_CASE("every type goes to its name and its code and back") {
  int count = 0;
  for (int64_t code = -1; code < 32; ++code) {
    const auto dtype = dtype_of_code(code);
    if (!dtype) continue;
    ++count;
    CHECK(static_cast<int64_t>(*dtype) == code);
    CHECK(parse_dtype(name_of(*dtype)) == dtype);
  }
  CHECK(count == 13);
  CHECK(!parse_dtype("complex64"));
  CHECK(is_floating(Dtype::kBfloat16));
  CHECK(!is_floating(Dtype::kInt32));
}

TEST_CASE("a scalar has one element and an empty tensor none") {
  CHECK(TensorType{Dtype::kFloat64, {}}.size_bytes() == 8);
  CHECK(TensorType{Dtype::kFloat64, {3, 0}}.size_bytes() == 0);
  CHECK(TensorType{Dtype::kFloat16, {4, 3}}.size_bytes() == 24);
  CHECK(to_string({Dtype::kFloat16, {4, 3}}) == "float16[4,3]");
  CHECK(to_string({Dtype::kBool, {}}) == "bool[]");
}

TEST_CASE("a shape beyond the limits is not valid, even if its size wraps round or is zero") {
  constexpr int64_t kHuge = int64_t{1} << 32;
  CHECK(TensorType{Dtype::kUint8, {int64_t{1} << 40}}.is_valid());
  CHECK(!TensorType{Dtype::kUint16, {int64_t{1} << 40}}.is_valid());
  CHECK(!TensorType{Dtype::kUint8, {kHuge, kHuge}}.is_valid());
  CHECK(!TensorType{Dtype::kUint8, {0, kHuge, kHuge}}.is_valid());
  CHECK(!TensorType{Dtype::kUint8, {-1}}.is_valid());
  CHECK(!TensorType{Dtype::kUint8, Shape(kMaxRank + 1, 1)}.is_valid());
}

}  // namespace leapp
