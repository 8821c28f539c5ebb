#include "runtime/host_memory.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "cuda/context.h"
#include "cuda/handles.h"

namespace leapp {

int current_device() {
  CUdevice device = 0;
  return driver().cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

std::optional<int> device_holding(const void* pointer) {
  unsigned int type = 0;
  int device = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> values{&type, &device};
  try {
    driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address_of(pointer));
  } catch (const Error&) {
    return std::nullopt;  // there is no driver, which loading reports once the bytes have been checked
  }
  return type == CU_MEMORYTYPE_DEVICE ? std::optional{device} : std::nullopt;
}

SharedBytes download(ByteSpan on_device, int device) {
  constexpr uint64_t kPieceBytes = uint64_t{4} << 20;
  constexpr uint64_t kMaxBytesInMemory = uint64_t{256} << 20;
  constexpr std::string_view kAction = "read a bundle from the GPU";
  const std::string name = "the temporary copy of a bundle";
  const Context context{find_device(device)};
  const CurrentContext current{context};
  const RelaxedCapture relaxed;
  const Stream stream = make_stream();
  const PinnedMemory piece = allocate_pinned(std::min<uint64_t>(kPieceBytes, on_device.size()));
  const Descriptor file = on_device.size() > kMaxBytesInMemory ? nameless_file() : Descriptor{};
  const auto memory = std::make_shared<Bytes>();
  while (!on_device.empty()) {
    const size_t size = std::min<uint64_t>(kPieceBytes, on_device.size());
    check(driver().cuMemcpyDtoHAsync(piece.get(), address_of(on_device.data()), size, stream.get()), kAction);
    check(driver().cuStreamSynchronize(stream.get()), kAction);
    if (file) {
      write_all(file.get(), {piece.get(), size}, name);
    } else {
      memory->insert(memory->end(), piece.get(), piece.get() + size);
    }
    on_device = on_device.subspan(size);
  }
  return file ? map_descriptor(file.get(), name) : SharedBytes{*memory, memory};
}

}  // namespace leapp
