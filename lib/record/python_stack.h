#pragma once

#include <string>

namespace leapp::record {

/// Says where this thread's Python code is, or returns nothing if this is not a Python thread. The result is
/// the innermost "file:line" outside installed packages and the standard library. If a second package lies
/// between that line and the innermost package, as a simulator does between its user and Warp, the result
/// names the second package's innermost function too: "walk.py:12 (through solve in solver.py:340)".
std::string python_line();

}  // namespace leapp::record
