#pragma once

#include "journal/reader.h"
#include "workflow/trace.h"

namespace leapp {

/// Runs the command under the recorder, and gives its journal. Throws Error if the recorder cannot be used,
/// or if the program failed before its last kept call.
journal::Journal record_program(const TraceOptions& options);

}  // namespace leapp
