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

/// Keeps the PTX and the fat binaries that the program gives the driver, until it is known which of them the
/// recorded kernels came from. Nothing is unpacked before that. It has a lock of its own, and calls no
/// driver.
class PtxSources {
 public:
  /// For every driver call that succeeded.
  void after(const ApiCall& call);

  /// The kernels of this name that the program took from libraries which may have PTX.
  std::vector<std::pair<CUkernel, CUlibrary>> kernels_named(const std::string& symbol) const;

  /// The library from which the program took this module, or null.
  CUlibrary library_of(CUmodule module) const;

  /// What `cubin` was compiled from, or nothing. `handle` is the module or the library that it was loaded as.
  Blob ptx_behind(ByteSpan cubin, const void* handle) const;

 private:
  /// PTX text or a fat binary for each unit of a module; none if any unit was something else.
  using Units = std::vector<SharedBytes>;

  struct Linked {
    Bytes cubin;
    Units units;
  };

  Units units_in_memory(const void* image, bool lasts) const;
  Units units_in_file(const char* path) const;
  void loaded(const void* handle, Units units);
  void unloaded(const void* handle);
  void add_to_link(CUlinkState state, const Units& units);
  void complete_link(CUlinkState state, ByteSpan cubin);
  void after_loading(const ApiCall& call);
  void after_linking(const ApiCall& call);

  mutable std::mutex mutex_;
  std::map<const void*, Units> loaded_;
  std::map<CUmodule, CUlibrary> libraries_;
  std::map<std::string, std::map<CUkernel, CUlibrary>> kernels_;
  std::map<CUlinkState, std::optional<Units>> links_;  ///< unset once an input had no PTX
  std::vector<Linked> linked_;
};

}  // namespace leapp::record
