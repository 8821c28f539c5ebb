#include "record/call_stack.h"

#include <alloca.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "record/python_stack.h"

namespace leapp::record {
namespace {

constexpr auto kVendorLibraries = std::to_array<std::string_view>(
    {"libcublas", "libcudnn",   "libcufft",   "libcusolver", "libcusparse", "libcurand",   "libcutensor",
     "libcudss",  "libnpp",     "libnvinfer", "libnvjpeg",   "libnvblas",   "libnvcomp",   "libcustatevec",
     "libcufile", "libnvshmem", "libnvoptix", "libnvcuvid",  "libPhysXGpu", "libcuquantum"});

constexpr auto kCudaItself =
    std::to_array<std::string_view>({"libcuda.", "libcudart", "libcupti", "libleapp_record", "libnvidia-"});

constexpr auto kVendorKernelMarks = std::to_array<std::string_view>(
    {"N6cublas", "N8cublasLt", "cublasGemv", "cublasDot", "cublasSplitK", "N5cudnn", "N8cusparse",
     "cusolverDn", "nvjet_", "_xmma_", "cutlass_75_", "cutlass_80_", "cutlass3x_sm", "ampere_", "volta_",
     "turing_", "regular_fft", "vector_fft", "composite_2way_fft"});

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

struct Frame {
  uint64_t address = 0;
  const char* object = nullptr;  ///< empty for the executable, null for generated code
  uint64_t offset = 0;
};

/// This thread's stack, innermost frame first. It avoids dladdr, which would also look for a symbol, and that
/// takes milliseconds in a library the size of PyTorch's.
std::vector<Frame> stack_frames() {
  std::array<void*, 96> addresses{};
  std::vector<Frame> frames(backtrace(addresses.data(), addresses.size()));
  for (size_t i = 0; i < frames.size(); ++i) frames[i].address = reinterpret_cast<uint64_t>(addresses[i]);
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* context) {
        for (const auto& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          for (Frame& frame : *static_cast<std::vector<Frame>*>(context)) {
            const uint64_t offset = frame.address - object->dlpi_addr;
            if (offset - segment.p_vaddr < segment.p_memsz)
              frame = {frame.address, object->dlpi_name, offset};
          }
        }
        return 0;
      },
      &frames);
  return frames;
}

std::filesystem::path path_of(const Frame& frame) {
  std::error_code ignored;
  static const auto* executable =
      new std::filesystem::path{std::filesystem::read_symlink("/proc/self/exe", ignored)};
  return *frame.object != '\0' ? std::filesystem::absolute(frame.object, ignored) : *executable;
}

struct Stack {
  uintptr_t lowest = 0;
  uintptr_t size_bytes = 0;
};

/// The bounds of this thread's stack. The size is zero if they cannot be found.
Stack own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size_bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &size_bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(lowest), size_bytes};
}

}  // namespace

CallingLibrary calling_library() {
  CallingLibrary library;
  for (const Frame& frame : stack_frames()) {
    if (frame.object == nullptr) continue;
    const std::string file = path_of(frame).filename();
    if (starts_with_any(file, kVendorLibraries)) return {file, true};
    if (library.file.empty() && !starts_with_any(file, kCudaItself)) library.file = file;
  }
  return library;
}

bool is_vendor_kernel(std::string_view symbol) {
  return std::ranges::any_of(
      kVendorKernelMarks, [&](std::string_view mark) { return symbol.find(mark) != std::string_view::npos; });
}

journal::Site calling_site() {
  journal::Site site{.source_line = python_line()};
  if (!site.source_line.empty()) return site;
  constexpr size_t kMostFrames = 16;
  for (const Frame& frame : stack_frames()) {
    if (frame.object == nullptr || site.frames.size() == kMostFrames) continue;
    const std::filesystem::path path = path_of(frame);
    const std::string file = path.filename();
    if (site.object.empty() && !starts_with_any(file, kCudaItself) &&
        !starts_with_any(file, kVendorLibraries))
      site.object = path;
    if (site.object == path) site.frames.push_back(frame.offset);
  }
  return site;
}

void zero_unused_stack() {
  constexpr uintptr_t kZeroedBytes = uintptr_t{48} << 10;
  static thread_local const Stack kStack = own_stack();
  // A fiber runs on a stack of unknown size, which is left alone.
  const uintptr_t room = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kStack.lowest;
  if (room < kStack.size_bytes && room > 2 * kZeroedBytes) explicit_bzero(alloca(kZeroedBytes), kZeroedBytes);
}

}  // namespace leapp::record
