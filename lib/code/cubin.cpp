#include "code/cubin.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "code/elf_image.h"

namespace leapp {
namespace {

/// The outermost namespace in a mangled name, looking through the one that nvcc puts around internal names.
std::string_view outer_namespace(std::string_view symbol) {
  if (!symbol.starts_with("_ZN")) return {};
  symbol.remove_prefix(3);
  while (true) {
    size_t length = 0;
    const char* name = std::from_chars(symbol.data(), symbol.data() + symbol.size(), length).ptr;
    symbol.remove_prefix(name - symbol.data());
    if (length > symbol.size()) return {};
    if (!symbol.starts_with("_INTERNAL_") || length == 0) return symbol.substr(0, length);
    symbol.remove_prefix(length);
  }
}

bool is_immutable(const ElfSymbol& variable) {
  constexpr std::array kPrefixes = {
      "$str",           "_$_str",          "__unnamed_",       "__const_$_",
      "__cudart_",  // compilers and the maths library
      "assertMessage_", "assertFile_",     "assertFunc_",      "printfFormat_",  // Triton
      "mrg32k3aM",      "precalc_xorwow_", "__cr_lgamma_table"};                 // the headers of cuRAND
  // Header libraries define empty objects (`thrust::seq`, `cuda::std::ignore`) in every module. The last is
  // the namespace in which PyTorch wraps CUB and Thrust.
  constexpr std::array kTagNamespaces = {"cuda", "thrust", "cub", "cute", "at_cuda_detail"};
  if (std::ranges::any_of(kPrefixes, [&](const char* prefix) { return variable.name.starts_with(prefix); })) {
    return true;
  }
  return variable.size_bytes == 1 && std::ranges::count(kTagNamespaces, outer_namespace(variable.name)) > 0;
}

}  // namespace

CubinContents read_cubin(ByteSpan cubin) {
  const ElfImage image{cubin};
  CubinContents contents{.architecture = image.architecture()};
  for (const ElfSymbol& symbol : image.symbols()) {
    if (symbol.kernel) contents.kernels.emplace(symbol.name);
    if (image.is_variable(symbol)) {
      contents.variables.push_back({.symbol = std::string{symbol.name},
                                    .size_bytes = symbol.size_bytes,
                                    .immutable = is_immutable(symbol)});
    }
  }
  return contents;
}

// A kernel's section holds its own copy of each function that it calls; a function that kernels share has a
// section to itself, which stays. So does everything that the driver may parse as it loads the module.
Bytes blank_other_kernels(ByteSpan cubin, const std::set<std::string>& keep) {
  const ElfImage image{cubin};
  std::set<uint32_t> unused;
  for (const ElfSymbol& symbol : image.symbols()) {
    if (symbol.kernel) unused.insert(symbol.section);
  }
  for (const ElfSymbol& symbol : image.symbols()) {
    if (symbol.kernel && keep.contains(std::string{symbol.name})) unused.erase(symbol.section);
  }
  Bytes blanked{cubin.begin(), cubin.end()};
  uint64_t blanked_bytes = 0;
  for (const uint32_t index : unused) {
    const ElfSection& section = image.sections()[index];
    const ByteSpan code = image.contents(section);
    blanked_bytes += code.size();
    if (blanked_bytes > cubin.size()) reject_cubin("its kernels' sections overlap");
    if (!code.empty()) std::memset(blanked.data() + section.offset, 0, code.size());
  }
  const ElfImage after{blanked};
  if (after.sections() != image.sections() || after.symbols() != image.symbols())
    reject_cubin("a kernel's section overlaps one of its tables");
  return blanked;
}

}  // namespace leapp
