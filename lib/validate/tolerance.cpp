#include "validate/tolerance.h"

#include <algorithm>

namespace leapp {
namespace {

TensorType compared_type(const Port& port) {
  if (!port.spread || port.spread->dtype == port.type.dtype) return port.type;
  return {port.spread->dtype, {static_cast<int64_t>(port.type.size_bytes() / size_of(port.spread->dtype))}};
}

}  // namespace

Comparison compare_values(const Port& port, ByteSpan expected, ByteSpan actual, const Tolerance& chosen) {
  Tolerance tolerance = chosen;
  if (!tolerance.rtol) tolerance.rtol = port.rtol;
  if (!tolerance.atol) tolerance.atol = port.atol;
  if (!tolerance.atol && port.spread) tolerance.margin = kSpreadFactor * port.spread->size;
  return compare(compared_type(port), expected, actual, tolerance);
}

void widen_spread(Port& port, ByteSpan one, ByteSpan other) {
  Spread& spread = port.spread.value();
  spread.size = std::max(spread.size, compare(compared_type(port), one, other).absolute_error.max);
}

double largest_magnitude(const Port& port, ByteSpan value) {
  return compare(compared_type(port), Bytes(value.size()), value).absolute_error.max;
}

}  // namespace leapp
