#pragma once

#include <mutex>

#include "cuda/handles.h"

namespace leapp {

/// The GPU memory that a model and its sessions hold for buffers. The driver's own memory, for the context,
/// the modules and the graphs, is not counted.
struct DeviceBytes {
  uint64_t current = 0;
  uint64_t peak = 0;
};

/// Counts the bytes of arenas. Any thread may use it.
class MemoryMeter {
 public:
  void add(uint64_t size_bytes);
  void remove(uint64_t size_bytes);
  DeviceBytes read() const;

 private:
  mutable std::mutex mutex_;
  DeviceBytes bytes_;
};

/// Gives buffers their places in an arena.
class ArenaLayout {
 public:
  /// The offset of a new buffer: aligned, apart from every other even if empty, and followed by padding.
  uint64_t place(uint64_t size_bytes);

  uint64_t size_bytes() const { return size_bytes_; }

 private:
  uint64_t size_bytes_ = 0;
};

/// One allocation of device memory that holds many buffers. Its context must be current when it is made, used
/// and destroyed, and its meter must outlive it.
class Arena {
 public:
  Arena(const ArenaLayout& layout, MemoryMeter& meter);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  CUdeviceptr at(uint64_t offset) const;

  /// Zeroes all of it, padding included.
  void clear(CUstream stream) const;

 private:
  MemoryMeter& meter_;
  uint64_t allocated_bytes_;
  DeviceMemory memory_;
};

}  // namespace leapp
