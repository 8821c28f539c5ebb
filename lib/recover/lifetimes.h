#pragma once

#include "recover/draft.h"

namespace leapp::recover {

/// Decides from the calls' history what each buffer is: scratch, constant, or carried from call to call, in
/// place or by rebinding. It gives each its initial bytes, and adds the copies that restore or carry it.
/// Throws a refusal for a buffer that is really an input, or that keeps an earlier call's.
void settle_buffers(Draft& draft);

}  // namespace leapp::recover
