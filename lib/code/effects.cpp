#include "code/effects.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/toolkit.h"
#include "code/sass.h"

namespace leapp {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes kTimeLimit{2};
constexpr uint32_t kOldestArchitecture = 70;

void give_up(const std::vector<Kernel*>& kernels, const std::string& reason) {
  for (Kernel* kernel : kernels) kernel->effects = {.unknown_because = reason};
}

/// A module of PyTorch has hundreds of kernels, of which a program uses a few, so nvdisasm is told which.
ChildResult disassemble(ByteSpan cubin, const std::vector<std::string>& symbol_indices,
                        const fs::path& nvdisasm) {
  // nvdisasm inherits a file that has no name, so that no signal can leave a cubin behind.
  const Descriptor copy = nameless_file();
  write_all(copy.get(), cubin, "a temporary copy of a cubin");
  const Descriptor inherited{fcntl(copy.get(), F_DUPFD, STDERR_FILENO + 1)};
  if (!inherited) throw errno_error("cannot pass a cubin to nvdisasm", "check the limit on open files");
  const std::string file = formatted("/proc/self/fd/{}", inherited.get());
  return run_tool({nvdisasm, "-c", "-fun", joined(symbol_indices, ","), file}, kTimeLimit);
}

/// The symbols of the separately compiled functions that the code in `section` may call, at any depth.
std::set<uint32_t> find_callees(const ElfImage& image, uint32_t section) {
  std::set<uint32_t> callees;
  std::vector<uint32_t> pending{section};
  while (!pending.empty()) {
    const ElfSection& caller = image.sections()[pending.back()];
    pending.pop_back();
    for (const ElfRelocation& relocation : image.relocations_of(caller)) {
      const ElfSymbol& symbol = image.symbols()[relocation.symbol];
      const bool elsewhere =
          symbol.function && !symbol.kernel && symbol.section != 0 && symbol.section != section;
      if (elsewhere && callees.insert(relocation.symbol).second) pending.push_back(symbol.section);
    }
  }
  return callees;
}

/// The analysis does not follow a call to another section, but a special register there still rules out
/// replay.
void check_callees(Kernel& kernel, uint32_t section, const ModuleLayout& layout, const fs::path& nvdisasm) {
  if (kernel.effects.analysed() || !kernel.effects.unsupported.empty()) return;
  std::vector<std::string> symbol_indices;
  for (const uint32_t symbol : find_callees(layout.image, section))
    symbol_indices.push_back(std::to_string(symbol));
  if (symbol_indices.empty()) return;
  kernel.effects.unsupported =
      find_unsupported_register(disassemble(layout.image.bytes(), symbol_indices, nvdisasm).output, layout,
                                read_parameter_layout(layout.image, kernel.symbol));
}

/// The pointer stores of some kernels of one module.
using ModuleStores = std::map<const Kernel*, std::vector<PointerStore>>;

ModuleStores analyse_module(const Module& module, const std::vector<Kernel*>& kernels,
                            const fs::path& nvdisasm, Textures textures) {
  const Bytes cubin = module.cubin.bytes();
  const ModuleLayout layout{cubin};
  if (layout.image.architecture() < kOldestArchitecture) {
    give_up(kernels, formatted("it is compiled for sm_{}", layout.image.architecture()));
    return {};
  }
  give_up(kernels, "its module has no kernel of that name");
  const std::vector<ElfSymbol>& symbols = layout.image.symbols();
  std::vector<std::pair<Kernel*, uint32_t>> sections;
  std::vector<std::string> symbol_indices;
  for (Kernel* kernel : kernels) {
    const auto symbol = std::ranges::find_if(
        symbols, [&](const ElfSymbol& each) { return each.kernel && each.name == kernel->symbol; });
    if (symbol == symbols.end()) continue;
    sections.emplace_back(kernel, symbol->section);
    symbol_indices.push_back(std::to_string(symbol - symbols.begin()));
  }
  if (sections.empty()) return {};

  const ChildResult result = disassemble(cubin, symbol_indices, nvdisasm);
  if (!result.succeeded()) {
    const std::string message = result.errors.substr(0, result.errors.find('\n'));
    give_up(kernels, formatted("nvdisasm {}{}{}", result.ending(), message.empty() ? "" : ": ", message));
    return {};
  }
  auto texts = split_sections(result.output);
  ModuleStores stores;
  for (const auto& [kernel, section] : sections) {
    kernel->effects =
        analyse_listing(texts[layout.image.sections()[section].name], layout,
                        read_parameter_layout(layout.image, kernel->symbol), &stores[kernel], textures);
    check_callees(*kernel, section, layout, nvdisasm);
  }
  return stores;
}

}  // namespace

std::optional<fs::path> find_nvdisasm() {
  if (const char* chosen = std::getenv("LEAPP_NVDISASM")) {
    if (*chosen == '\0') return std::nullopt;
    if (auto found = find_on_path(fs::absolute(chosen))) return found;
    throw Error{{.summary = "cannot use LEAPP_NVDISASM",
                 .cause = formatted("'{}' is not an executable file", chosen),
                 .remedy = "set it to the path of nvdisasm, or unset it"}};
  }
  if (auto found = find_on_path("nvdisasm")) return found;

  for (const fs::path& toolkit : toolkit_folders()) {
    if (auto found = find_on_path(toolkit / "bin/nvdisasm")) return found;
  }
  return std::nullopt;
}

PointerStores analyse_kernels(const Table<ModuleId, Module>& modules, Table<KernelId, Kernel>& kernels,
                              const std::optional<fs::path>& nvdisasm, Textures textures) {
  std::vector<std::vector<Kernel*>> by_module(modules.size());
  for (Kernel& kernel : kernels) by_module.at(index_of(kernel.module)).push_back(&kernel);
  std::vector<ModuleId> queue;
  for (const ModuleId id : modules.ids()) {
    const std::vector<Kernel*>& used = by_module[index_of(id)];
    if (modules[id].vendor) {
      give_up(used, "it is from one of NVIDIA's closed libraries, which may not be disassembled");
    } else if (!nvdisasm) {
      give_up(used, "nvdisasm was not found");
    } else if (!used.empty()) {
      queue.push_back(id);
    }
  }
  // The largest go first, so that none is left to run alone at the end.
  std::ranges::sort(queue, std::greater{}, [&](ModuleId id) { return modules[id].cubin.size(); });

  Progress progress{"analysing modules", queue.size()};
  PointerStores stores(kernels.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t place = next++; place < queue.size(); place = next++) {
      const std::vector<Kernel*>& used = by_module[index_of(queue[place])];
      try {
        for (auto& [kernel, found] : analyse_module(modules[queue[place]], used, *nvdisasm, textures))
          stores[static_cast<KernelId>(kernel - kernels.data())] = std::move(found);
      } catch (...) {
        const Problem problem = current_problem();
        give_up(used, formatted("{}: {}", problem.summary, problem.cause));
      }
      progress.advance();
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() + 1 < std::min<size_t>(queue.size(), std::thread::hardware_concurrency())) {
    threads.emplace_back(work);
  }
  work();
  threads.clear();  // waits for the other threads
  return stores;
}

}  // namespace leapp
