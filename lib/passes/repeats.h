#pragma once

#include "program/program.h"

namespace leapp {

/// Drops each launch that computes what an earlier one has, and lets its readers read that one's results.
/// Buffers may be left unused.
Program drop_repeats(Program program);

}  // namespace leapp
