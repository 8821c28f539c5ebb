// Programs that load the images which LEAPP_TEST_IMAGES lists, with commas, in each way that the driver has.

#include <algorithm>
#include <sstream>
#include <vector>

#include "base/file.h"
#include "record/scenario.h"

namespace scenario {
namespace {

std::vector<std::string> paths() {
  const char* variable = std::getenv("LEAPP_TEST_IMAGES");
  std::istringstream list{variable != nullptr ? variable : ""};
  std::vector<std::string> all;
  for (std::string path; std::getline(list, path, ',');) all.push_back(path);
  return all;
}

std::string contents_of(const std::string& path) {
  return std::string{leapp::text_of(leapp::map_file(path).bytes)};
}

CUfunction kernel_in(CUmodule module) {
  CUfunction function = nullptr;
  must(cuModuleGetFunction(&function, module, "count_calls"));
  return function;
}

CUfunction from_memory(std::string image) {
  CUmodule module = nullptr;
  must(cuModuleLoadData(&module, image.data()));
  std::ranges::fill(image, 'x');
  return kernel_in(module);
}

CUfunction from_data() { return from_memory(contents_of(paths().at(0))); }

CUfunction from_file() {
  CUmodule module = nullptr;
  must(cuModuleLoad(&module, paths().at(0).c_str()));
  return kernel_in(module);
}

/// Every image is loaded, and asked for the kernel. Only the first one's is launched.
CUfunction from_libraries() {
  std::vector<CUkernel> kernels;
  for (const std::string& path : paths()) {
    CUlibrary library = nullptr;
    // As cuBLAS does, it names an option and gives no values.
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    must(cuLibraryLoadData(&library, contents_of(path).data(), nullptr, nullptr, 0, &option, nullptr, 1));
    must(cuLibraryGetKernel(&kernels.emplace_back(), library, "count_calls"));
  }
  return reinterpret_cast<CUfunction>(kernels.at(0));
}

CUfunction from_preserved_library() {
  static const std::string kImage = contents_of(paths().at(0));
  CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* value = &option;
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  must(cuLibraryLoadData(&library, kImage.data(), nullptr, nullptr, 0, &option, &value, 1));
  must(cuLibraryGetModule(&module, library));
  return kernel_in(module);
}

CUfunction from_linker() {
  CUlinkState state = nullptr;
  must(cuLinkCreate(0, nullptr, nullptr, &state));
  for (const std::string& path : paths()) {
    std::string text = contents_of(path);
    must(cuLinkAddData(state, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, nullptr, 0, nullptr, nullptr));
  }
  void* cubin = nullptr;
  size_t size_bytes = 0;
  must(cuLinkComplete(state, &cubin, &size_bytes));
  std::string copy{static_cast<const char*>(cubin), size_bytes};
  must(cuLinkDestroy(state));
  return from_memory(std::move(copy));
}

template <CUfunction (*load)(), unsigned kThreads = kCount, bool kGuarded = false>
void counts(int call) {
  static CUfunction kernel = load();
  step(next_input(call), [](CUdeviceptr x, CUdeviceptr y) {
    unsigned count = kCount - 1;
    std::array<void*, 3> arguments{&x, &y, &count};
    must(cuLaunchKernel(kernel, 1, 1, 1, kThreads, 1, 1, 0, nullptr, arguments.data(), nullptr));
    float unwritten = 0;
    if (kGuarded) must(cuMemcpyDtoH(&unwritten, y + (kCount - 1) * sizeof(float), sizeof(float)));
    return y;
  });
}

/// One kernel has launches with two counts, of which the second is repeated.
void scales(int call) {
  static CUfunction kernel = [] {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    must(cuModuleLoad(&module, paths().at(0).c_str()));
    must(cuModuleGetFunction(&function, module, "scale"));
    return function;
  }();
  step(next_input(call), [](CUdeviceptr x, CUdeviceptr y) {
    float factor = 2;
    for (unsigned count : {kCount, kCount - 1, kCount - 1}) {
      std::array<void*, 4> arguments{&x, &y, &factor, &count};
      must(cuLaunchKernel(kernel, 1, 1, 1, kCount, 1, 1, 0, nullptr, arguments.data(), nullptr));
      x = y;
      factor += 1;
    }
    return y;
  });
}

}  // namespace

Scenarios portable() {
  return {
      {"from_data", counts<from_data>},           {"from_file", counts<from_file>},
      {"from_libraries", counts<from_libraries>}, {"from_preserved_library", counts<from_preserved_library>},
      {"from_linker", counts<from_linker>},       {"guarded_from_data", counts<from_data, kCount, true>},
      {"large_blocks", counts<from_data, 1024>},  {"scales", scales}};
}

}  // namespace scenario
