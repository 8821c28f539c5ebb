#pragma once

#include "recover/draft.h"
#include "recover/ports.h"

namespace leapp::recover {

/// Turns the captured call's steps into operations. Each marker becomes a copy between its port's buffer and
/// the program's view, at that point in the order. Throws a refusal where data passes through the host.
void add_operations(Draft& draft, const Ports& ports);

}  // namespace leapp::recover
