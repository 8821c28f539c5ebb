#pragma once

// Shapes are fixed, so a launch's grid and its integer arguments are constants, by which many kernels divide.
// `trace` compiles a copy of the kernel for those, and keeps the copy if it passes a trial on the GPU. Export
// then only has to put the copy in the kernel's place.

#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

/// A program has no more candidates than this.
constexpr size_t kMostCopies = 512;

/// A copy that is worth compiling.
struct Candidate {
  KernelId kernel{};
  Specialisation copy;  ///< it has no cubin yet
  std::string ptx;

  /// The original's results may depend on the order of its threads, and then cannot be compared. The copy
  /// does the same arithmetic all the same, because the PTX leaves the compiler no choice of rounding.
  bool same_by_construction = false;
};

/// Returns the candidates for the launches that run in every call, those with the most launches first.
std::vector<Candidate> find_candidates(const Program& program);

/// Whether the launch has the shape and the arguments for which the copy was compiled.
bool fits(const Specialisation& copy, const Launch& launch);

/// Gives each launch the specialised copy that fits it. The copy's module has the general PTX, for other
/// GPUs.
Program specialise(Program program);

Program forget_specialisations(Program program);

}  // namespace leapp
