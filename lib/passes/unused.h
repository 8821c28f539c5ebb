#pragma once

#include <set>

#include "program/program.h"

namespace leapp {

/// `buffers`, and every buffer that their initial bytes point into, at any depth.
std::set<BufferId> with_pointees(const Region& region, std::set<BufferId> buffers);

/// Removes the buffers that no port, operation or remaining buffer refers to, then the kernels that nothing
/// launches, then the modules with no kernel or variable left. The rest keep their order.
Program remove_unused(Program program);

/// A program of that region alone, in which every id stays as it is.
Program region_alone(const Program& program, RegionId region);

/// A program of that region alone, with only its kernels and modules.
Program extract_region(const Program& program, RegionId region);

/// Stands for `region_alone` or `extract_region` where unused items do no harm, and the program neither
/// changes nor goes away meanwhile. It makes no copy of a program that has only that region.
class RegionView {
 public:
  RegionView(const Program& program, RegionId region,
             Program (*separate)(const Program&, RegionId) = region_alone);
  RegionView(const RegionView&) = delete;
  RegionView& operator=(const RegionView&) = delete;

  operator const Program&() const { return copy_ ? *copy_ : program_; }

 private:
  const Program& program_;
  std::optional<Program> copy_;
};

}  // namespace leapp
