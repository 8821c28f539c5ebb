#pragma once

// The parts of text reports that describe a program. Each ends in a line break unless it is a phrase.

#include <string>

#include "program/program.h"
#include "report/summary.h"

namespace leapp {

/// "3 launches, 1 copy": the kinds that there are.
std::string operations_phrase(const Totals& totals);

std::string ports_text(const Region& region, bool with_buffers);
std::string notes_text(const Region& region);

/// A heading and a line for each edge; nothing without any.
std::string edges_text(const Program& program);

/// All that `inspect` shows below its first line.
std::string program_text(const Program& program);

}  // namespace leapp
