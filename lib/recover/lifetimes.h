#pragma once

#include "recover/capture.h"

namespace leapp::recover {

/// Decides from the recorded calls how long each buffer's contents last: a buffer is scratch, constant, reset
/// before each call, or carried from call to call, either in place or by rebinding. Gives each buffer its
/// kind and initial bytes, and adds the operations that reset or carry it. Buffers that may be undeclared
/// state are listed in `capture.questions`, for `find_state` to decide.
///
/// Throws a refusal if a buffer is really an undeclared input, or keeps data from an earlier call's input.
void assign_lifetimes(const Discovery& discovery, Capture& capture);

}  // namespace leapp::recover
