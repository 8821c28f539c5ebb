#pragma once

#include <string>
#include <string_view>

#include "journal/events.h"

namespace leapp::record {

struct CallingLibrary {
  std::string file;  ///< empty if the stack could not be read
  bool vendor = false;
};

/// Who made the current driver call: a closed NVIDIA library if one is anywhere on the stack, or else the
/// nearest caller above CUDA itself.
CallingLibrary calling_library();

/// Recognises the kernels of a closed library that was linked statically, and so has no file of its own.
bool is_vendor_kernel(std::string_view symbol);

/// Where the program made the current driver call. In Python it takes the interpreter's lock, so the caller
/// must hold none of the recorder's.
journal::Site calling_site();

/// Zeroes the unused stack just below the caller. Frameworks pass kernels structs that they have only partly
/// filled. Without this the rest would hold what the recorder's own driver calls left there: counters that
/// advance with every call, and the addresses of unrelated buffers.
void zero_unused_stack();

}  // namespace leapp::record
