#pragma once

// Judges the watched calls, of which the journal has only operations and arguments, against what a model
// freezes of the captured call. watch_alignment.h pairs their steps, watch_arguments.h compares the arguments
// of each pair, watch_writes.h judges the work that is left over, watch_outside.h the work between calls, and
// watch_host_ports.h the ports in host memory.

#include "recover/capture.h"

namespace leapp::recover {

/// Compares each watched call after the first steady call with the captured call. Adds warnings and risks to
/// the capture, and fills StepUsage::watched with the parameters that this function does not judge.
///
/// Returns the refusal for the first call that a model would not follow, if there is one. The caller throws
/// it after the checks of the kept calls, because those can name a cause more exactly.
std::optional<Problem> compare_watched_calls(Capture& capture);

}  // namespace leapp::recover
