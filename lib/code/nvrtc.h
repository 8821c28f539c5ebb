#pragma once

#include <filesystem>
#include <string>

#include "base/bytes.h"

namespace leapp {

/// NVIDIA's run-time compiler. It is opened only when needed, and never closed. It needs no GPU or driver.
class Nvrtc {
 public:
  /// Throws Error with ExitCode::kNoGpu if `library` is not NVRTC.
  explicit Nvrtc(const std::filesystem::path& library);

  /// The cubin of CUDA C++ source that includes nothing, for an architecture such as 90. Equal arguments give
  /// equal bytes. Throws Error, with NVRTC's whole log, if it does not compile.
  Bytes compile(const std::string& source, uint32_t architecture) const;

  /// Its PTX instead, which this architecture and all later ones can compile.
  Bytes compile_to_ptx(const std::string& source, uint32_t architecture) const;

 private:
  Bytes run(const std::string& source, uint32_t architecture, bool ptx) const;

  template <typename Function>
  Function* find(const char* symbol) const;

  void* library_;
};

}  // namespace leapp
