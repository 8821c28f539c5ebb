#pragma once

#include "code/nvrtc.h"
#include "program/kernel.h"

namespace leapp {

/// A Compiler for tests that compile nothing but the guards' kernel.
inline Module compile_once(const std::string& source, uint32_t architecture) {
  static const Blob kCubin{Nvrtc{LEAPP_NVRTC_LIBRARY}.compile(source, architecture)};
  return {.cubin = kCubin};
}

}  // namespace leapp
