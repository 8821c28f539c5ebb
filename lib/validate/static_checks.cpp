#include "validate/static_checks.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "code/cubin.h"
#include "container/program_file.h"
#include "cuda/device.h"
#include "passes/portable.h"
#include "program/check.h"
#include "program/traversal.h"
#include "runtime/portability.h"

namespace leapp {
namespace {

Error missing_code(std::string cause) {
  return Error{{.summary = "the code is not what the program needs",
                .cause = std::move(cause),
                .remedy = "trace the program again"}};
}

std::string check_structure(const Program& program) {
  check_program(program);
  size_t operations = 0;
  for (const Region& region : program.regions) operations += all_operations(region).size();
  return formatted("{} in {}", counted(operations, "operation"), counted(program.regions.size(), "region"));
}

std::string check_checksums(const Program& program) {
  verify_blobs(program);
  return "all code and data are intact";
}

void require_variable(const CubinContents& contents, const Buffer& buffer) {
  const std::string& symbol = buffer.global->symbol;
  const auto found = std::ranges::find(contents.variables, symbol, &CubinVariable::symbol);
  if (found == contents.variables.end()) {
    throw missing_code(formatted("the variable '{}' is not in its module", demangled(symbol)));
  }
  if (found->size_bytes != buffer.size_bytes) {
    throw missing_code(formatted("the variable '{}' has {} in its module, not {}", demangled(symbol),
                                 counted(found->size_bytes, "byte"), buffer.size_bytes));
  }
}

std::string check_code(const Program& program) {
  Table<ModuleId, CubinContents> modules;
  const auto only_ptx = [&](ModuleId id) {
    return program.modules[id].cubin.empty() && !program.modules[id].ptx.empty();
  };
  for (const ModuleId id : program.modules.ids()) {
    const Module& module = program.modules[id];
    modules.add(only_ptx(id) ? CubinContents{} : read_cubin(module.cubin.bytes()));
    const std::string missing = module.ptx.empty() ? "" : missing_from_ptx(program, id);
    if (!missing.empty()) throw missing_code(missing);
  }
  for (const Kernel& kernel : program.kernels) {
    if (only_ptx(kernel.module) || modules[kernel.module].kernels.contains(kernel.symbol)) continue;
    throw missing_code(formatted("the kernel '{}' is not in its module", short_kernel_name(kernel.symbol)));
  }
  size_t variables = 0;
  for (const Region& region : program.regions) {
    for (const Buffer& buffer : region.buffers) {
      if (!buffer.global) continue;
      if (!only_ptx(buffer.global->module)) require_variable(modules[buffer.global->module], buffer);
      ++variables;
    }
  }
  return formatted("{} and {} in {}", counted(program.kernels.size(), "kernel"),
                   counted(variables, "variable"), counted(modules.size(), "module"));
}

std::string check_architecture(const Program& program, uint32_t architecture) {
  require_architecture(program, architecture, formatted("an sm_{} GPU", architecture));
  PtxNeeds needs;
  for (const Module& module : program.modules) {
    if (!uses_cubin(module, program.target, architecture)) needs.add(ptx_needs(module).value_or(PtxNeeds{}));
  }
  if (needs.version == 0) return formatted("the code runs on sm_{}", architecture);
  return formatted("the code runs on sm_{}, where a driver for CUDA {} or later compiles its PTX",
                   architecture, cuda_version_text(needs.driver_version()));
}

std::string check_cases(const Program& program) {
  size_t cases = 0;
  for (const Region& region : program.regions) {
    cases += region.cases.size();
    if (!region.cases.empty()) continue;
    throw Error{
        {.summary = formatted("cannot validate '{}'", region.name),
         .cause = "it has no case to compare with",
         .remedy = "give the cases file that was exported with the model, or trace the program again"}};
  }
  return counted(cases, "case");
}

}  // namespace

std::vector<StaticCheck> check_statically(const Program& program, std::optional<uint32_t> architecture) {
  std::vector<StaticCheck> checks;
  const auto run = [&](const char* name, const std::function<std::string(const Program&)>& check) {
    StaticCheck& result = checks.emplace_back(StaticCheck{.name = name});
    try {
      result.detail = check(program);
    } catch (const Error& error) {
      result.problem = error.problem();
    }
  };
  run("structure", check_structure);
  if (checks.back().problem) return checks;
  run("checksums", check_checksums);
  run("code", check_code);
  if (architecture)
    run("architecture", [&](const Program&) { return check_architecture(program, *architecture); });
  run("cases", check_cases);
  if (!program.edges.empty()) run("edges", check_edge_values);
  return checks;
}

}  // namespace leapp
