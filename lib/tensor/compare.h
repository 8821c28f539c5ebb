#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"
#include "tensor/type.h"

namespace leapp {

/// A floating-point element passes if |actual - expected| <= atol + rtol * |expected|. Integers and bools
/// must be equal, an infinity must meet the same infinity, and a NaN must meet a NaN.
struct Tolerance {
  std::optional<double> rtol;  ///< unset unless the user chose it
  std::optional<double> atol;
  bool exact = false;  ///< every difference fails
  double margin = 0;   ///< a further absolute error that is allowed, in integers too

  double relative() const { return rtol.value_or(1e-3); }
  double absolute() const { return atol.value_or(1e-5); }
};

/// From best to worst, so that std::max combines them.
enum class Verdict { kExact, kWithinTolerance, kFailed };

/// "exact", "within_tolerance", "failed".
std::string_view name_of(Verdict verdict);

/// One element that differs. The values are text so that none loses a digit: "0.1", "nan", "-inf", "true".
struct Difference {
  Shape index;
  std::string expected;
  std::string actual;
};

/// Nearest-rank percentiles. They are always finite.
struct Percentiles {
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

struct Comparison {
  Verdict verdict = Verdict::kExact;
  uint64_t element_count = 0;
  uint64_t different_count = 0;  ///< elements whose bits differ, unless both are NaN
  uint64_t failed_count = 0;     ///< those of them beyond the tolerance

  /// Of the failed elements if there are any, otherwise of the different ones. Unset when exact.
  std::optional<Difference> first;
  std::optional<Difference> worst;  ///< the largest absolute error; a wrong NaN or infinity comes first

  /// Over the equal elements and those that are finite on both sides. The relative error also leaves out
  /// differences from an expected zero.
  Percentiles absolute_error;
  Percentiles relative_error;
};

/// Both values have `type.size_bytes()` bytes, at any alignment.
Comparison compare(const TensorType& type, ByteSpan expected, ByteSpan actual,
                   const Tolerance& tolerance = {});

/// The element at a row-major position, in the fewest digits that identify it.
std::string element_text(Dtype dtype, ByteSpan data, uint64_t position);

}  // namespace leapp
