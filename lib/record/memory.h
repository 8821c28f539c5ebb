#pragma once

#include <map>
#include <set>

#include "journal/allocation_map.h"
#include "record/api_call.h"

namespace leapp::record {

using AllocationSet = std::set<journal::AllocationId>;

/// Device memory that a driver call has just allocated, and that nothing has written yet.
struct NewMemory {
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  CUstream stream = nullptr;  ///< null unless the allocation is stream-ordered
};

/// Tracks every CUDA allocation of the process, from the process's start, whether or not a call is open.
class Memory {
 public:
  /// Whether `before` and `after` must see this driver call.
  static bool concerns(const ApiCall& call);

  /// Handles the entry to a driver call. Pads a request for device memory, so that allocations do not adjoin.
  /// Applies a free now, because another thread may be given the address before this thread's exit callback.
  void before(const ApiCall& call);

  /// Handles the exit from a driver call that succeeded. Returns the memory if the driver call was one of the
  /// cuMemAlloc functions for plain device memory, and was not captured into a graph.
  std::optional<NewMemory> after(const ApiCall& call);

  /// Returns the allocation of a module's variable, and adds it if it is new. Returns nothing if the driver
  /// cannot find the variable.
  std::optional<journal::AllocationId> add_variable(CUmodule module, const char* symbol, CUcontext context);

  /// These remove the allocations of a destroyed context, and the variables of an unloaded module.
  void forget(CUcontext context);
  void forget(CUmodule module);

  /// Adds memory that a graph's allocation node provides. A graph reuses addresses, and its nodes cannot be
  /// observed one by one, so graph allocations that overlap are merged into one.
  void add_graph_memory(uint64_t address, uint64_t size_bytes, CUcontext context);

  /// Allows reading graph memory that has stayed allocated after its graph ran. That is not possible if it
  /// shares its allocation with memory that the graph has freed, because the driver refuses to copy that.
  void make_readable(uint64_t address, uint64_t size_bytes);

  const journal::AllocationMap& map() const { return map_; }

  /// The id that the next allocation will get.
  journal::AllocationId next_id() const { return journal::AllocationId{count_}; }

  /// An allocation that has not been freed.
  struct Live {
    journal::Allocation allocation;
    CUcontext context = nullptr;
    bool readable = false;      ///< it is device memory that stays valid between operations
    CUmodule module = nullptr;  ///< set for a module's variable
  };

  /// Returns null once the allocation has been freed.
  const Live* find(journal::AllocationId id) const;

 private:
  /// One cuMemMap.
  struct Mapping {
    uint64_t size_bytes = 0;
    uint64_t physical = 0;  ///< numbers the physical memory; 0 unless it is this process's own device memory
    bool accessible = false;  ///< cuMemSetAccess has been called for it
  };

  std::optional<NewMemory> allocated(const ApiCall& call, uint64_t address, uint64_t size_bytes,
                                     CUstream stream);

  /// Adds an allocation in place of any that it overlaps.
  journal::AllocationId add(uint64_t address, uint64_t size_bytes, journal::MemoryKind kind,
                            CUcontext context);
  void remove(uint64_t address, uint64_t size_bytes = 1);
  void remove_if(const std::function<bool(const Live&)>& gone);
  void after_virtual(const ApiCall& call);
  void join_mappings(uint64_t address);

  journal::AllocationMap map_;
  std::map<journal::AllocationId, Live> live_;
  uint64_t count_ = 0;

  // Virtual memory management. Its functions need no current context, so `context_` holds the latest context
  // seen and stands in for theirs.
  std::map<uint64_t, uint64_t> reservations_;  ///< sizes, by address
  std::map<uint64_t, Mapping> mappings_;       ///< by address
  std::map<CUmemGenericAllocationHandle, uint64_t> physical_;
  uint64_t physical_count_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace leapp::record
