#pragma once

#include "program/program.h"

namespace leapp {

/// Splits a scratch buffer wherever a fill or a copy covers it, so that what follows need not wait for those
/// that used it before. The first part keeps the buffer's number.
Program rename_scratch(Program program);

}  // namespace leapp
