#include "record/ptx_sources.h"

#include <elf.h>
#include <fatbinary_section.h>

#include <algorithm>

#include "base/error.h"
#include "code/fatbin.h"
#include "record/call_stack.h"

namespace leapp::record {
namespace {

bool is_elf(const void* image) { return std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0; }

/// Images from NVIDIA's closed libraries are never read. They need not have the documented forms, and an
/// image comes with no size, so reading one could run past its end.
bool called_by_vendor() { return calling_library().vendor; }

SharedBytes copy_of(ByteSpan bytes) {
  const auto copy = std::make_shared<const Bytes>(bytes.begin(), bytes.end());
  return {*copy, copy};
}

/// The fat binaries in an image. The CUDA runtime passes a wrapper around the fat binary; with separate
/// compilation, the wrapper also lists the fat binary of each translation unit.
std::vector<const void*> unwrapped(const void* image) {
  constexpr uint32_t kMagic = FATBINC_MAGIC;
  if (std::strncmp(static_cast<const char*>(image), reinterpret_cast<const char*>(&kMagic), sizeof(kMagic)) !=
      0) {
    return {image};
  }
  const auto& wrapper = *static_cast<const __fatBinC_Wrapper_t*>(image);
  if (wrapper.version != FATBINC_LINK_VERSION || wrapper.filename_or_fatbins == nullptr)
    return {wrapper.data};
  std::vector<const void*> units;
  for (auto* unit = static_cast<void**>(wrapper.filename_or_fatbins); *unit != nullptr; ++unit) {
    units.push_back(*unit);
  }
  return units;
}

/// Whether the program promised to leave the image where it is, as the CUDA runtime does. cuBLAS
/// names the option and gives no values at all.
bool is_preserved(const cuLibraryLoadData_params& load) {
  if (load.libraryOptions == nullptr || load.libraryOptionValues == nullptr) return false;
  for (unsigned index = 0; index < load.numLibraryOptions; ++index) {
    if (load.libraryOptions[index] == CU_LIBRARY_BINARY_IS_PRESERVED)
      return load.libraryOptionValues[index] != nullptr;
  }
  return false;
}

/// Whether the ELF image at `image`, whose size is unknown, is `cubin`. Equal headers imply equal sizes.
bool is_image(const void* image, ByteSpan cubin) {
  return cubin.size() >= sizeof(Elf64_Ehdr) && std::memcmp(image, cubin.data(), sizeof(Elf64_Ehdr)) == 0 &&
         std::memcmp(image, cubin.data(), load<Elf64_Ehdr>(cubin, 0).e_shoff) == 0;
}

}  // namespace

PtxSources::Units PtxSources::units_in_memory(const void* image, bool lasts) const {
  if (image == nullptr || called_by_vendor()) return {};
  if (is_elf(image)) {
    const auto link =
        std::ranges::find_if(linked_, [&](const Linked& each) { return is_image(image, each.cubin); });
    return link == linked_.end() ? Units{} : link->units;
  }
  Units units;
  for (const void* unit : unwrapped(image)) {
    if (unit == nullptr) return {};
    const ByteSpan fatbin = fatbin_at(unit);
    const ByteSpan bytes = fatbin.empty() ? bytes_of(static_cast<const char*>(unit)) : fatbin;
    if (!lasts && !fatbin.empty() && std::ranges::none_of(read_fatbin(fatbin), &FatbinEntry::ptx)) return {};
    units.push_back(lasts ? SharedBytes{bytes} : copy_of(bytes));
  }
  return units;
}

PtxSources::Units PtxSources::units_in_file(const char* path) const {
  // The driver has already drained a pipe, and reading it again might never end.
  if (path == nullptr || !std::filesystem::is_regular_file(path)) return {};
  const std::string contents{text_of(map_file(path).bytes)};
  return units_in_memory(contents.c_str(), false);
}

void PtxSources::loaded(const void* handle, Units units) {
  if (!units.empty()) loaded_[handle] = std::move(units);
}

void PtxSources::unloaded(const void* handle) {
  libraries_.erase(static_cast<CUmodule>(const_cast<void*>(handle)));
  if (loaded_.erase(handle) == 0) return;
  const auto from_it = [&](const auto& entry) { return entry.second == handle; };
  std::erase_if(libraries_, from_it);
  for (auto& [symbol, kernels] : kernels_) std::erase_if(kernels, from_it);
}

void PtxSources::add_to_link(CUlinkState state, const Units& units) {
  std::optional<Units>& inputs = links_.try_emplace(state, Units{}).first->second;
  if (units.empty()) inputs.reset();
  if (inputs) inputs->insert(inputs->end(), units.begin(), units.end());
}

void PtxSources::after_loading(const ApiCall& call) {
  // A load first forgets its handle: the driver reuses handles, and destroying a context unloads its modules
  // without any call of cuModuleUnload.
#define LEAPP_LOADS(function, handle, units)             \
  case LEAPP_ID(function): {                             \
    const auto& load = LEAPP_PARAMETERS(call, function); \
    if (load.handle == nullptr) return;                  \
    unloaded(*load.handle);                              \
    return loaded(*load.handle, units);                  \
  }
  switch (call.id) {
    LEAPP_LOADS(cuModuleLoad, module, units_in_file(load.fname))
    LEAPP_LOADS(cuModuleLoadData, module, units_in_memory(load.image, false))
    LEAPP_LOADS(cuModuleLoadDataEx, module, units_in_memory(load.image, false))
    LEAPP_LOADS(cuModuleLoadFatBinary, module, units_in_memory(load.fatCubin, false))
    LEAPP_LOADS(cuLibraryLoadData, library, units_in_memory(load.code, is_preserved(load)))
    LEAPP_LOADS(cuLibraryLoadFromFile, library, units_in_file(load.fileName))
    case LEAPP_ID(cuModuleUnload): return unloaded(LEAPP_PARAMETERS(call, cuModuleUnload).hmod);
    case LEAPP_ID(cuLibraryUnload): return unloaded(LEAPP_PARAMETERS(call, cuLibraryUnload).library);
    case LEAPP_ID(cuLibraryGetModule): {
      const auto& get = LEAPP_PARAMETERS(call, cuLibraryGetModule);
      if (get.pMod != nullptr && loaded_.contains(get.library)) libraries_[*get.pMod] = get.library;
      return;
    }
    case LEAPP_ID(cuLibraryGetKernel): {
      const auto& get = LEAPP_PARAMETERS(call, cuLibraryGetKernel);
      if (get.name == nullptr || get.pKernel == nullptr) return;
      if (loaded_.contains(get.library)) kernels_[get.name][*get.pKernel] = get.library;
      return;
    }
    default: return;
  }
#undef LEAPP_LOADS
}

void PtxSources::after_linking(const ApiCall& call) {
  const auto may_have_ptx = [](CUjitInputType type) {
    return type == CU_JIT_INPUT_PTX || type == CU_JIT_INPUT_FATBINARY;
  };
  if (call.id == LEAPP_ID(cuLinkAddData_v2)) {
    const auto& add = LEAPP_PARAMETERS(call, cuLinkAddData_v2);
    const bool readable = add.data != nullptr && may_have_ptx(add.type) && !called_by_vendor();
    const std::string data = readable ? std::string{static_cast<const char*>(add.data), add.size} : "";
    add_to_link(add.state, data.empty() ? Units{} : units_in_memory(data.c_str(), false));
  } else if (call.id == LEAPP_ID(cuLinkAddFile_v2)) {
    const auto& add = LEAPP_PARAMETERS(call, cuLinkAddFile_v2);
    add_to_link(add.state, may_have_ptx(add.type) ? units_in_file(add.path) : Units{});
  } else if (call.id == LEAPP_ID(cuLinkComplete)) {
    const auto& done = LEAPP_PARAMETERS(call, cuLinkComplete);
    if (done.sizeOut == nullptr || done.cubinOut == nullptr || *done.cubinOut == nullptr) return;
    const auto* cubin = static_cast<const std::byte*>(*done.cubinOut);
    if (const auto& inputs = links_[done.state]) linked_.push_back({{cubin, cubin + *done.sizeOut}, *inputs});
  } else if (call.id == LEAPP_ID(cuLinkDestroy)) {
    links_.erase(LEAPP_PARAMETERS(call, cuLinkDestroy).state);
  }
}

void PtxSources::after(const ApiCall& call) try {
  const bool linking = call.name.starts_with("cuLink");
  if (!linking && !call.name.starts_with("cuModule") && !call.name.starts_with("cuLibrary")) return;
  const std::lock_guard lock{mutex_};
  return linking ? after_linking(call) : after_loading(call);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the module then has no PTX, or too little
}

std::vector<std::pair<CUkernel, CUlibrary>> PtxSources::kernels_named(const std::string& symbol) const {
  const std::lock_guard lock{mutex_};
  const auto found = kernels_.find(symbol);
  if (found == kernels_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

CUlibrary PtxSources::library_of(CUmodule module) const {
  const std::lock_guard lock{mutex_};
  const auto found = libraries_.find(module);
  return found == libraries_.end() ? nullptr : found->second;
}

Blob PtxSources::ptx_behind(ByteSpan cubin, const void* handle) const try {
  const std::lock_guard lock{mutex_};
  const auto found = loaded_.find(handle);
  if (found == loaded_.end()) return {};
  std::string all;
  for (const SharedBytes& unit : found->second) {
    if (unit.bytes.empty()) return {};
    const std::string text = fatbin_at(unit.bytes.data()).empty() ? std::string{text_of(unit.bytes)}
                                                                  : leapp::ptx_behind(cubin, unit.bytes);
    if (text.empty()) return {};
    if (!all.empty()) all += '\0';
    all += text;
  }
  return Blob::copy_of(bytes_of(all));
} catch (const Error&) {
  return {};
}

}  // namespace leapp::record
