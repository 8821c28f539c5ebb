#pragma once

#include "program/check.h"
#include "program/dependencies.h"
#include "support/program_builder.h"

namespace leapp {

using Numbers = std::vector<uint32_t>;

/// A program of `x` and `y`, whose kernels count as analysed unless they are called "unread".
struct Analysed : ProgramBuilder {
  Program program() const {
    Program built = build();
    for (Kernel& kernel : built.kernels) {
      if (kernel.symbol != "unread") kernel.effects = {.unknown_because = ""};
    }
    return built;
  }

  OperationId map(BufferId source, BufferId target) {
    return launch("map", {.reads = {source}, .writes = {target}});
  }

  OperationId join(BufferId first, BufferId second, BufferId target) {
    return launch("join", {.reads = {first, second}, .writes = {target}});
  }

  BufferId x = input("x");
  BufferId y = output("y");
  BufferId weights = constant("weights", blob_of<float>({1, 2, 3, 4}));
  BufferId t = scratch("t");
  BufferId u = scratch("u");
};

/// The one region of a program that passes its checks.
inline Region checked(const Program& program) {
  check_program(program);
  return program.regions.front();
}

inline size_t critical_path_length(const Region& region) { return critical_path(region.call).size(); }

inline Numbers numbers_of_operations(const Program& program, Block Region::* block = &Region::call) {
  Numbers numbers;
  const Region region = checked(program);
  for (const Operation& operation : (region.*block).operations) numbers.push_back(operation.number);
  return numbers;
}

}  // namespace leapp
