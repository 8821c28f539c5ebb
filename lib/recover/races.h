#pragma once

#include "recover/usage.h"

namespace leapp::recover {

/// Recording runs everything in one order, which hides a race of the program's own. This throws a refusal if
/// work on two streams, with no event or wait between them, surely uses the same address and one was seen to
/// change it. Work on different parts of one buffer, and updates that both read and write, are let through.
void check_races(const Series& series, const Usage& usage);

}  // namespace leapp::recover
