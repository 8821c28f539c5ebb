#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/blob.h"
#include "base/file.h"
#include "record/api_call.h"

namespace leapp::record {

/// Keeps the PTX and the fat binaries that the program passes to the driver, so that a recorded kernel's PTX
/// can be found later. No fat binary is unpacked until then. This class has its own lock, and makes no driver
/// calls.
class PtxSources {
 public:
  /// Call this after every driver call that succeeded. It notes the loading, linking and unloading of code.
  void after(const ApiCall& call);

  /// The kernels with this symbol that the program has taken from libraries which may have PTX, each with its
  /// library.
  std::vector<std::pair<CUkernel, CUlibrary>> kernels_named(const std::string& symbol) const;

  /// The library from which the program took a module. Null if there is none, or if the library has no PTX.
  CUlibrary library_of(CUmodule module) const;

  /// The PTX that `cubin` was compiled from, with a null character between translation units. Empty unless
  /// the PTX of every unit is known. `handle` is the CUmodule or the CUlibrary that the code was loaded as.
  Blob ptx_behind(ByteSpan cubin, const void* handle) const;

 private:
  /// The PTX text or the fat binary of each translation unit of a module. Empty if any unit was something
  /// else.
  using Units = std::vector<SharedBytes>;

  /// The cubin that a cuLinkComplete produced, and the inputs of that link.
  struct Linked {
    Bytes cubin;
    Units units;
  };

  /// The units are copied, unless `lasts` says that the program will keep `image` in place.
  Units units_in_memory(const void* image, bool lasts) const;
  Units units_in_file(const char* path) const;
  void loaded(const void* handle, Units units);
  void unloaded(const void* handle);
  void add_to_link(CUlinkState state, const Units& units);
  void after_loading(const ApiCall& call);
  void after_linking(const ApiCall& call);

  mutable std::mutex mutex_;
  std::map<const void*, Units> loaded_;  ///< by CUmodule or CUlibrary
  std::map<CUmodule, CUlibrary> libraries_;
  std::map<std::string, std::map<CUkernel, CUlibrary>> kernels_;
  std::map<CUlinkState, std::optional<Units>> links_;  ///< links in progress; empty once an input had no PTX
  std::vector<Linked> linked_;
};

}  // namespace leapp::record
