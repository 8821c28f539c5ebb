#pragma once

#include "journal/events.h"

namespace leapp::record {

/// The shared library, or the executable, on whose behalf a driver call was made.
struct CallingLibrary {
  std::string file;     ///< without its folder; empty if the stack could not be read
  bool vendor = false;  ///< whether it is one of NVIDIA's closed libraries, such as cuBLAS
};

/// Finds who made the current driver call. That is a closed NVIDIA library if one is anywhere on this
/// thread's stack, and otherwise the nearest caller that is not part of CUDA or of the recorder.
CallingLibrary calling_library();

/// Whether a kernel's symbol looks like one from a closed NVIDIA library. This recognises a library that was
/// linked statically, and so has no file of its own on the stack.
bool is_vendor_kernel(std::string_view symbol);

/// Finds where the program made the current driver call. In a Python process this takes the interpreter's
/// lock, so the caller must hold none of the recorder's locks.
journal::Site calling_site();

/// Zeroes the unused stack just below the caller. Frameworks pass kernels structs that they have only partly
/// initialised. The remaining bytes would otherwise hold what the recorder's own driver calls left on the
/// stack: counters that advance with every call, and the addresses of unrelated buffers.
void zero_unused_stack();

}  // namespace leapp::record
