#pragma once

#include "program/observations.h"
#include "recover/draft.h"

namespace leapp::recover {

/// What the calls showed of the draft's buffers and operations. check_variation must have run.
Observations observe(const Draft& draft);

}  // namespace leapp::recover
