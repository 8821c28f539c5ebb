#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "code/cubin.h"
#include "record/call_stack.h"
#include "record/ptx_sources.h"

namespace leapp::record {

/// A cubin that CUPTI has announced, and the library that caused it to be loaded.
struct Cubin {
  Blob image;
  CallingLibrary library;
};

/// A loaded module from which the program uses a kernel.
struct LiveModule {
  CUmodule handle = nullptr;
  CUcontext context = nullptr;
  Cubin cubin;
  CubinContents contents;
  Blob ptx;  ///< the PTX that the cubin was compiled from; empty if the program did not supply it

  /// These two are set when the module is first written to the journal.
  std::optional<ModuleId> id;
  std::vector<journal::AllocationId> variables;
};

/// A kernel that the program has launched, or has put in an executable graph.
struct LiveKernel {
  std::shared_ptr<LiveModule> module;  ///< null if the kernel's cubin was not seen when it was loaded
  CUfunction function = nullptr;
  std::string symbol;
  std::string identity;  ///< a readable name, and a short hash that tells kernels of one name apart
  std::vector<ByteRange> parameters;
  std::optional<KernelId> id;  ///< set when the kernel is first written to the journal
};

/// Tracks the cubin behind each function handle.
///
/// CUPTI announces a cubin without saying which module it belongs to, from inside whichever driver call first
/// needs the cubin. Kernel names repeat across modules, so the cubin is assigned to the module that this
/// driver call names, directly or through a kernel or a library. If the driver call names none, a kernel is
/// matched to a cubin by name, provided that exactly one cubin of unknown module defines that name.
///
/// The caller must hold the recording's lock, except where noted.
class Modules {
 public:
  /// Keeps a copy of a cubin from CUPTI's module-loaded callback. The driver may hold locks of its own during
  /// that callback, so this function does not need the recording's lock.
  void announce(ByteSpan image);

  /// Whether a cubin has been announced on this thread and not yet assigned to a module. This needs no lock.
  static bool has_unassigned_cubins();

  /// Assigns this thread's new cubins, if there are any, to the module named by `call`, which has just
  /// returned. If `call` is null or names no module, their module stays unknown.
  void assign_cubins(const ApiCall* call);

  /// Describes the kernel behind a CUfunction or a CUkernel, and loads the kernel if lazy loading has not yet
  /// done so. Returns null if the driver does not know the handle.
  std::shared_ptr<LiveKernel> kernel(CUfunction handle);

  /// Call this before a module is unloaded, because the driver then reuses its handles.
  void forget(CUmodule module);

  /// Forgets every function handle. Call this when a library is unloaded or a context is destroyed, because
  /// the driver cannot list the modules that go with it.
  void forget_kernels() { kernels_.clear(); }

  /// The result has its own lock, and does not need the recording's.
  PtxSources& ptx_sources() { return ptx_sources_; }

 private:
  /// The handle under which `ptx_sources_` knows a module: its library if there is one, or else the module.
  const void* loaded_as(CUmodule module, const std::string& symbol);
  void assign_cubins_to(CUmodule module);

  /// Describes the module `handle`, which holds the kernel `symbol`. Returns null if its cubin is unknown.
  std::shared_ptr<LiveModule> module_holding(CUmodule handle, const std::string& symbol);

  PtxSources ptx_sources_;
  std::mutex unassigned_mutex_;
  std::map<int, std::vector<Cubin>> unassigned_;   ///< by thread id
  std::map<CUmodule, std::vector<Cubin>> cubins_;  ///< the key is null for cubins of an unknown module
  std::map<CUmodule, std::shared_ptr<LiveModule>> modules_;
  std::map<std::pair<CUcontext, CUfunction>, std::shared_ptr<LiveKernel>> kernels_;
};

}  // namespace leapp::record
