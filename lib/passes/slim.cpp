#include "passes/slim.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "code/cubin.h"
#include "code/ptx.h"
#include "code/remove_kernels.h"
#include "passes/portable.h"
#include "program/traversal.h"

namespace leapp {
namespace {

Table<ModuleId, std::set<std::string>> symbols_by_module(size_t count,
                                                         const Table<KernelId, Kernel>& kernels) {
  Table<ModuleId, std::set<std::string>> symbols(count);
  for (const Kernel& kernel : kernels) symbols[kernel.module].insert(kernel.symbol);
  return symbols;
}

/// The original may still be in its file, compressed, and can then be copied as it is.
Blob unless_unchanged(const Blob& original, Bytes bytes) {
  const Blob changed{std::move(bytes)};
  return changed == original ? original : changed;
}

Blob slim_ptx(const Blob& ptx, const std::set<std::string>& kernels) try {
  if (ptx.empty()) return ptx;
  const std::string text = remove_other_entries(text_of(ptx.bytes()), kernels);
  return text.size() == ptx.size() ? ptx : Blob::copy_of(bytes_of(text));
} catch (const Error&) {
  return ptx;  // the checks of its contents report it
}

/// The PTX says which variables the machine code cannot use, with no disassembly. Those that a region has
/// buffers for stay, since a pointer may lead to them.
void remove_unused_variables(Program& program, ModuleId id, const std::set<std::string>& kernels) try {
  Module& module = program.modules[id];
  if (module.vendor || module.ptx.empty() || !missing_from_ptx(program, id).empty()) return;
  std::set<std::string> names = kernels;
  for (const Region& region : program.regions) {
    for (const Buffer& buffer : region.buffers) {
      if (buffer.global && buffer.global->module == id) names.insert(buffer.global->symbol);
    }
  }
  const std::string ptx{text_of(module.ptx.bytes())};
  const std::set<std::string> unused = variables_apart_from(ptx, names);
  if (unused.empty()) return;
  module.ptx = Blob::copy_of(bytes_of(isolate(ptx, names)));
  if (module.cubin.empty()) return;
  module.cubin =
      unless_unchanged(module.cubin, remove_other_kernels(module.cubin.bytes(), kernels, unused).image);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the checks of the PTX's contents report it
}

void note_blanking(const Program& program, Region& region, const Table<ModuleId, std::string>& reasons) {
  for (const ModuleId id : modules_launched(program, region)) {
    if (reasons[id].empty()) continue;
    const Note note{false,
                    formatted("the unused kernels in a module from '{}' are blanked, not removed, so it "
                              "loads more slowly: {}",
                              program.modules[id].library, reasons[id])};
    if (std::ranges::count(region.notes, note) == 0) region.notes.push_back(note);
  }
}

}  // namespace

Table<ModuleId, std::string> slim_modules(Table<ModuleId, Module>& modules,
                                          const Table<KernelId, Kernel>& kernels) {
  const auto used = symbols_by_module(modules.size(), kernels);
  Table<ModuleId, std::string> reasons(modules.size());
  for (const ModuleId id : modules.ids()) {
    Blob& cubin = modules[id].cubin;
    modules[id].ptx = slim_ptx(modules[id].ptx, used[id]);
    if (cubin.empty()) continue;
    SlimCubin slimmed = remove_other_kernels(cubin.bytes(), used[id]);
    cubin = unless_unchanged(cubin, std::move(slimmed.image));
    reasons[id] = std::move(slimmed.blanked_because);
  }
  return reasons;
}

Program slim(Program program) {
  const Table<ModuleId, std::string> reasons = slim_modules(program.modules, program.kernels);
  const auto kernels = symbols_by_module(program.modules.size(), program.kernels);
  for (const ModuleId id : program.modules.ids()) remove_unused_variables(program, id, kernels[id]);
  for (Region& region : program.regions) note_blanking(program, region, reasons);
  return program;
}

Blob blank_cubin(const Blob& cubin, const std::set<std::string>& kernels) {
  return cubin.empty() ? cubin : unless_unchanged(cubin, blank_other_kernels(cubin.bytes(), kernels));
}

Program blank_unlisted_kernels(Program program) {
  const auto used = symbols_by_module(program.modules.size(), program.kernels);
  for (const ModuleId id : program.modules.ids()) {
    program.modules[id].cubin = blank_cubin(program.modules[id].cubin, used[id]);
  }
  return program;
}

}  // namespace leapp
