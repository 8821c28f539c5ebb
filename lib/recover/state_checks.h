#pragma once

#include "recover/draft.h"
#include "recover/ports.h"

namespace leapp::recover {

/// Replay loads a case's own state where the program changed it between calls, as an episode's reset does.
/// That would also hide state that the model cannot follow, so this refuses state that only other code ever
/// updates or that another region updates, and warns of the rest.
void check_declared_state(Draft& draft, const Ports& ports);

/// For an allocation of which inputs or state are only a part, and that other code changes between `call` and
/// the next. Refuses if the region surely reads changed bytes beside the ports, and says what it assumes
/// otherwise.
void check_beside_ports(Draft& draft, AllocationId id, size_t call);

}  // namespace leapp::recover
