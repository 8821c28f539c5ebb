#pragma once

namespace leapp {

/// Shows base/progress.h on one line of standard error, if that is a terminal that can erase it.
void start_status_line();

/// Erases the line if it is there, to make room for other text. A signal handler may call it.
void erase_status_line();

}  // namespace leapp
