#include "passes/specialise.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include "code/ptx.h"
#include "code/ptx_rewrite.h"
#include "code/sm90.h"
#include "program/traversal.h"

namespace leapp {
namespace {

/// These bound the time that compiling takes, and the code in a model.
constexpr size_t kMostCopiesOfAKernel = 16;
constexpr size_t kMostPtxBytes = size_t{512} << 10;

/// The bits of a field, unless replay sets some of them.
std::optional<uint64_t> constant_at(const Launch& launch, const ByteRange& range) {
  const uint64_t end = uint64_t{range.offset} + range.size_bytes;
  const auto overlaps = [&](uint64_t at, uint64_t size_bytes) {
    return at < end && range.offset < at + size_bytes;
  };
  if (end > launch.parameters.size() ||
      std::ranges::any_of(launch.relocations,
                          [&](const Relocation& each) { return overlaps(each.at, sizeof(uint64_t)); }) ||
      std::ranges::any_of(launch.bindings, [&](const Binding& each) {
        return overlaps(each.at, size_of(each.value.rule.result));
      }))
    return std::nullopt;
  uint64_t bits = 0;
  std::memcpy(&bits, launch.parameters.data() + range.offset, range.size_bytes);
  return bits;
}

/// A constant float would let the compiler simplify arithmetic, and so round it differently. Bits that are
/// zero where the exponent would be are no ordinary float.
bool is_surely_integer(const ParameterField& field, uint64_t bits) {
  return !field.untyped || field.size_bytes == 1 || bits >> (8 * field.size_bytes - 9) == 0;
}

/// A copy may need more registers, so a kernel whose blocks must all be resident gets none. Nor does one that
/// sets a condition, which only the driver's own linker can resolve.
bool may_specialise(const Program& program, const Region& region, const Operation& operation) {
  const Traits traits = traits_of(program, operation.action);
  if (traits.kernel == nullptr || traits.runs_alone || traits.reads_clock) return false;
  const Module& module = program.modules[traits.kernel->module];
  return !module.vendor && !module.ptx.empty() &&
         std::ranges::none_of(buffers_named(operation),
                              [&](BufferId id) { return region.buffers[id].kind == BufferKind::kCondition; });
}

/// A copy has variables of its own. That suits only the compiler's tables, for which a region has no buffers.
bool uses_variables(const Program& program, ModuleId module, const PtxContents& contents) {
  return std::ranges::any_of(program.regions, [&](const Region& region) {
    return std::ranges::any_of(region.buffers, [&](const Buffer& buffer) {
      return buffer.global && buffer.global->module == module &&
             contents.other_names.contains(buffer.global->symbol);
    });
  });
}

std::string ptx_of(const Program& program, const Kernel& kernel) {
  return isolate(text_of(program.modules[kernel.module].ptx.bytes()), {kernel.symbol});
}

/// Adds the kernel's candidates, each under the number of its launches.
void add_candidates(const Program& program, KernelId id, const std::vector<const Launch*>& launches,
                    std::multimap<size_t, Candidate, std::greater<>>& candidates) {
  const Kernel& kernel = program.kernels[id];
  const std::string general = ptx_of(program, kernel);
  const PtxContents contents = read_ptx(general);
  if (general.size() > kMostPtxBytes || contents.kernels.size() != 1 ||
      uses_variables(program, kernel.module, contents))
    return;
  const auto range_of = [&](const ParameterField& field) {
    return ByteRange{kernel.parameters.at(field.parameter).offset + field.offset, field.size_bytes};
  };
  const std::set<ParameterField> fields = find_integer_fields(general, kernel.symbol);
  std::map<LaunchConstants, size_t> counts;
  for (const Launch* launch : launches) {
    LaunchConstants constants{launch->shape.grid, launch->shape.block};
    for (const ParameterField& field : fields) {
      const std::optional<uint64_t> bits = constant_at(*launch, range_of(field));
      if (bits && is_surely_integer(field, *bits)) constants.fields[field] = *bits;
    }
    ++counts[constants];
  }
  std::vector<std::pair<LaunchConstants, size_t>> variants{counts.begin(), counts.end()};
  std::ranges::stable_sort(variants, std::greater{}, [](const auto& variant) { return variant.second; });
  variants.resize(std::min(variants.size(), kMostCopiesOfAKernel));
  // The pass `early-start` changes sm_90's machine code, where it can put the wait after the prologue.
  const bool waits = program.target.architecture > sm90::kArchitecture && can_add_ptx_waits(general);
  const std::string waiting = waits ? add_ptx_waits(general, {kernel.symbol}) : general;
  const bool same_by_construction = kernel.effects.order_dependent() && !may_fuse_floats(general);
  for (const auto& [constants, count] : variants) {
    Specialisation copy{.grid = constants.grid, .block = constants.block, .waits_first = waits};
    for (const auto& [field, bits] : constants.fields) copy.arguments.push_back({range_of(field), bits});
    candidates.emplace(count,
                       Candidate{id, std::move(copy), specialise_ptx(waiting, kernel.symbol, constants),
                                 same_by_construction});
  }
}

}  // namespace

std::vector<Candidate> find_candidates(const Program& program) {
  std::map<KernelId, std::vector<const Launch*>> launches;
  for (const Region& region : program.regions) {
    for (const Operation* operation : all_operations(region.call)) {
      if (!may_specialise(program, region, *operation)) continue;
      const auto& launch = std::get<Launch>(operation->action);
      launches[launch.kernel].push_back(&launch);
    }
  }
  std::multimap<size_t, Candidate, std::greater<>> by_launches;
  for (const auto& [kernel, its_launches] : launches)
    add_candidates(program, kernel, its_launches, by_launches);
  std::vector<Candidate> candidates;
  for (auto& [count, candidate] : by_launches) {
    if (candidates.size() < kMostCopies) candidates.push_back(std::move(candidate));
  }
  return candidates;
}

bool fits(const Specialisation& copy, const Launch& launch) {
  return !launch.shape.cooperative && copy.grid == launch.shape.grid && copy.block == launch.shape.block &&
         std::ranges::all_of(copy.arguments, [&](const ConstantArgument& argument) {
           return constant_at(launch, argument.range) == argument.bits;
         });
}

Program specialise(Program program) {
  const Program source{.modules = program.modules, .kernels = program.kernels};
  std::map<const Specialisation*, KernelId> added;
  std::map<KernelId, Blob> general_ptx;
  const auto add = [&](KernelId id, const Specialisation& copy) {
    Kernel kernel = source.kernels[id];
    if (!general_ptx.contains(id) && !source.modules[kernel.module].ptx.empty())
      general_ptx[id] = Blob::copy_of(bytes_of(ptx_of(source, kernel)));
    kernel.module = program.modules.add(
        {.cubin = copy.cubin, .library = source.modules[kernel.module].library, .ptx = general_ptx[id]});
    kernel.waits_first = copy.waits_first;
    kernel.specialisations.clear();
    return program.kernels.add(std::move(kernel));
  };
  for (Region& region : program.regions) {
    for (Operation* operation : all_operations(region.call)) {
      auto* launch = std::get_if<Launch>(&operation->action);
      if (launch == nullptr) continue;
      const std::vector<Specialisation>& copies = source.kernels[launch->kernel].specialisations;
      const auto copy = std::ranges::find_if(copies, [&](const auto& each) { return fits(each, *launch); });
      if (copy == copies.end()) continue;
      if (!added.contains(&*copy)) added[&*copy] = add(launch->kernel, *copy);
      launch->kernel = added.at(&*copy);
    }
  }
  return program;
}

Program forget_specialisations(Program program) {
  for (Kernel& kernel : program.kernels) kernel.specialisations.clear();
  return program;
}

}  // namespace leapp
