#include "runtime/arena.h"

#include <algorithm>

#include "program/program.h"

namespace leapp {
namespace {

// The driver documents no more alignment than this, though it usually gives kBufferAlignment.
constexpr uint64_t kDriverAlignment = 256;

}  // namespace

void MemoryMeter::add(uint64_t size_bytes) {
  const std::lock_guard lock{mutex_};
  bytes_.current += size_bytes;
  bytes_.peak = std::max(bytes_.peak, bytes_.current);
}

void MemoryMeter::remove(uint64_t size_bytes) {
  const std::lock_guard lock{mutex_};
  bytes_.current -= size_bytes;
}

DeviceBytes MemoryMeter::read() const {
  const std::lock_guard lock{mutex_};
  return bytes_;
}

uint64_t ArenaLayout::place(uint64_t size_bytes) {
  const uint64_t offset = size_bytes_;
  size_bytes_ += round_up(size_bytes + kBufferPaddingBytes, kBufferAlignment);
  return offset;
}

Arena::Arena(const ArenaLayout& layout, MemoryMeter& meter)
    : meter_(meter),
      allocated_bytes_(layout.size_bytes() == 0 ? 0
                                                : layout.size_bytes() + kBufferAlignment - kDriverAlignment),
      memory_(allocate_device(allocated_bytes_)) {
  meter_.add(allocated_bytes_);
}

Arena::~Arena() { meter_.remove(allocated_bytes_); }

CUdeviceptr Arena::at(uint64_t offset) const {
  return round_up(address_of(memory_.get()), kBufferAlignment) + offset;
}

void Arena::clear(CUstream stream) const {
  if (!memory_) return;
  check(driver().cuMemsetD8Async(address_of(memory_.get()), 0, allocated_bytes_, stream), "clear GPU memory");
}

}  // namespace leapp
