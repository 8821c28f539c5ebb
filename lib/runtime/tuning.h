#pragma once

#include "runtime/session.h"

namespace leapp {

/// Times the session under several schedules, leaves it with the fastest, and resets it. Calls alternate
/// between the tensors given and copies of them, as the tensors of a deployment change from call to call.
/// Only values that the caller gave are used: others can make a kernel fault or hang.
Schedule tune(Session& session, std::span<const void* const> inputs, std::span<void* const> outputs,
              CUstream stream);

}  // namespace leapp
