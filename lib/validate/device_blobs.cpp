#include "validate/device_blobs.h"

#include "base/error.h"

namespace leapp {

DeviceBlobs::DeviceBlobs(Session& session)
    : session_(session), room_bytes_(session.model().context().device().memory_bytes / 8) {}

void DeviceBlobs::set_state(PortId port, const Blob& value) {
  constexpr std::string_view kAction = "set a state";
  const size_t index = session_.state_index(port);
  CUstream stream = session_.stream();
  if (!copies_.contains(value.digest())) {
    const Bytes bytes = value.bytes();
    session_.set_state(index, bytes, stream);
    CUdeviceptr memory = 0;
    if (bytes.empty() || bytes.size() > room_bytes_ ||
        driver().cuMemAlloc(&memory, bytes.size()) != CUDA_SUCCESS)
      return;
    room_bytes_ -= bytes.size();
    auto* copy = reinterpret_cast<std::byte*>(memory);  // NOLINT(performance-no-int-to-ptr)
    copies_.emplace(value.digest(), DeviceMemory{copy});
    session_.get_state(index, {copy, bytes.size()}, stream);
    return check(driver().cuStreamSynchronize(stream), kAction);
  }
  session_.set_state(index, {static_cast<const std::byte*>(copies_.at(value.digest()).get()), value.size()},
                     stream);
}

}  // namespace leapp
