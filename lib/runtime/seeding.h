#pragma once

#include <optional>
#include <string_view>

#include "runtime/session.h"

namespace leapp {

/// Starts the random streams of the session's generators from `seed`. `name` chooses one, by its own name or
/// by its port's. Otherwise the frameworks' default generators are seeded, as by `torch.manual_seed`. If the
/// model has none of those, its other generators get `seed`, `seed + 1` and so on, in the order of their
/// ports. Throws Error if there is no such generator.
void seed_generators(Session& session, std::optional<std::string_view> name, uint64_t seed, CUstream stream);

}  // namespace leapp
