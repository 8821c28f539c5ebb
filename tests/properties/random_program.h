#pragma once

#include <random>

#include "program/program.h"

namespace leapp {

/// A program of one region that the stand-in driver can run. It has inputs, outputs, state that is updated in
/// place and state that is rebound, persistent and scratch buffers, a table of pointers, a module's variables
/// and guards that hold. Its cases have random inputs and nothing else.
Program random_program(std::mt19937_64& random, bool control_flow);

}  // namespace leapp
