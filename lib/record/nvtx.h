#pragma once

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

namespace leapp::record {

class Recorder;

/// Makes the recorder the tool behind one copy of NVTX 3, of which each library in a process has its own.
/// This needs neither CUPTI nor a started driver, so a range that opens before CUDA's first call is seen too.
/// False if that copy cannot take a tool.
bool attach_to_nvtx(Recorder& recorder, NvtxGetExportTableFunc_t export_table);

}  // namespace leapp::record
