#pragma once

#include <map>

#include "journal/allocation_map.h"
#include "record/api_call.h"

namespace leapp::record {

/// A device allocation that a call has just made, and that nothing has written.
struct NewMemory {
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  CUstream stream = nullptr;  ///< set if it is ordered on one
};

/// Follows every allocation of the process, from its start, whether or not a call is open.
class Memory {
 public:
  /// Whether `before` and `after` have anything to do for this call.
  static bool concerns(const ApiCall& call);

  /// Frees count from entry, since another thread may be given the address before this one hears of the exit.
  void before(const ApiCall& call);

  /// For a call that succeeded.
  std::optional<NewMemory> after(const ApiCall& call);

  /// A module's variable, which may be known already. Nothing if the driver cannot find it.
  std::optional<journal::AllocationId> add_variable(CUmodule module, const char* symbol, CUcontext context);

  journal::AllocationId add(uint64_t address, uint64_t size_bytes, journal::MemoryKind kind,
                            CUcontext context);
  void remove(uint64_t address, uint64_t size_bytes = 1);
  void forget(CUcontext context);
  void forget(CUmodule module);

  /// For a graph's memory that stays allocated after the graph has run.
  void make_readable(uint64_t address);

  const journal::AllocationMap& map() const { return map_; }
  journal::AllocationId next_id() const { return journal::AllocationId{count_}; }

  struct Live {
    journal::Allocation allocation;
    CUcontext context = nullptr;
    bool readable = false;      ///< it is device memory, and is there between operations
    CUmodule module = nullptr;  ///< of a variable
  };

  /// Null once it is freed.
  const Live* find(journal::AllocationId id) const;

 private:
  struct Mapping {
    uint64_t size_bytes = 0;
    uint64_t physical = 0;  ///< 0 if it is not this process's own device memory
    bool accessible = false;
  };

  std::optional<NewMemory> allocated(const ApiCall& call, uint64_t address, uint64_t size_bytes,
                                     CUstream stream);
  void remove_if(const std::function<bool(const Live&)>& gone);
  void after_virtual(const ApiCall& call);
  void join_mappings(uint64_t address);

  journal::AllocationMap map_;
  std::map<journal::AllocationId, Live> live_;
  uint64_t count_ = 0;

  // Virtual memory management. Its calls need no context, so the latest one seen stands in.
  std::map<uint64_t, uint64_t> reservations_;
  std::map<uint64_t, Mapping> mappings_;
  std::map<CUmemGenericAllocationHandle, uint64_t> physical_;
  uint64_t physical_count_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace leapp::record
