#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "code/cubin.h"
#include "journal/events.h"
#include "record/api_call.h"
#include "record/call_stack.h"
#include "record/ptx_sources.h"

namespace leapp::record {

struct Cubin {
  Blob image;
  CallingLibrary library;
};

struct LiveModule {
  CUmodule handle = nullptr;
  CUcontext context = nullptr;
  Cubin cubin;
  CubinContents contents;
  Blob ptx;  ///< what the cubin was compiled from, if the program had it

  /// Set when it is first written to the journal.
  std::optional<ModuleId> id;
  std::vector<journal::AllocationId> variables;
};

struct LiveKernel {
  std::shared_ptr<LiveModule> module;  ///< null if its code was not seen when it was loaded
  CUfunction function = nullptr;
  std::string symbol;
  std::string identity;  ///< its name for people, and enough of a hash to tell it from its namesakes
  std::vector<ByteRange> parameters;
  std::optional<KernelId> id;  ///< set when it is first written to the journal
};

/// Knows the code behind each function handle.
///
/// CUPTI announces a cubin without its module, from inside whichever call first needs it. Kernel names repeat
/// across modules, so the cubin goes to the module of that call's own handle. A name decides only when that
/// failed and just one cubin has it.
class Modules {
 public:
  /// For the module-loaded callback. The driver may hold its own locks then, so this alone needs no lock.
  void announce(ByteSpan image);

  /// Whether a cubin was announced on this thread that `assign_cubins` has not yet dealt with.
  static bool has_unassigned_cubins();

  /// Gives this thread's new cubins to the module that `call`, which has just returned, was about.
  void assign_cubins(const ApiCall* call);

  /// `handle` is a CUfunction or a CUkernel. It loads the kernel if that is still to be done. Null if the
  /// driver knows no such handle.
  std::shared_ptr<LiveKernel> kernel(CUfunction handle);

  /// Before an unload, after which handles are reused.
  void forget(CUmodule module);

  /// Before a library is unloaded, whose modules cannot be listed.
  void forget_kernels();

  /// It has a lock of its own.
  PtxSources& ptx_sources() { return ptx_sources_; }

 private:
  const void* loaded_as(CUmodule module, const std::string& symbol);
  void assign_cubins_to(CUmodule module);
  std::shared_ptr<LiveModule> module_holding(CUmodule handle, const std::string& symbol);

  PtxSources ptx_sources_;
  std::mutex unassigned_mutex_;
  std::map<int, std::vector<Cubin>> unassigned_;   ///< by thread
  std::map<CUmodule, std::vector<Cubin>> cubins_;  ///< those whose module is unknown are under null
  std::map<CUmodule, std::shared_ptr<LiveModule>> modules_;
  std::map<std::pair<CUcontext, CUfunction>, std::shared_ptr<LiveKernel>> kernels_;
};

}  // namespace leapp::record
