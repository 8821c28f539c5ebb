#pragma once

namespace leapp {

/// The compiler's IEEE 16-bit float, for storing and converting. On aarch64, g++ has `_Float16` only from
/// release 13.
#if defined(__aarch64__) && !defined(__clang__)
using Half = __fp16;
#else
using Half = _Float16;
#endif

}  // namespace leapp
