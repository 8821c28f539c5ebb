#pragma once

#include <optional>

#include "journal/events.h"
#include "record/api_call.h"

namespace leapp::record {

/// The order that a call which has succeeded puts on work, if any.
std::optional<journal::Ordering> ordering_of(const ApiCall& call);

}  // namespace leapp::record
