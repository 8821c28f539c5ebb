#pragma once

#include "report/reports.h"

namespace leapp {

/// Looks for everything that leapp uses. A missing or broken part is a finding, never an exception.
DoctorReport examine_installation();

}  // namespace leapp
