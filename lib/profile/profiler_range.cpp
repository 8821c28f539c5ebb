#include "profile/profiler_range.h"

#include <nvtx3/nvToolsExt.h>

#include "cuda/driver.h"

namespace leapp {

ProfilerRange::ProfilerRange() {
  check(driver().cuCtxSynchronize(), "finish the warm-up");
  check(driver().cuProfilerStart(), "start the profiler");
}

// The results are ignored: after a fault both calls fail, and the fault is what the user needs to hear of.
ProfilerRange::~ProfilerRange() {
  driver().cuCtxSynchronize();
  driver().cuProfilerStop();
}

NvtxRange::NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }

NvtxRange::~NvtxRange() { nvtxRangePop(); }

}  // namespace leapp
