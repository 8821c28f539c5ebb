#pragma once

// How much a port's value may differ from the value that the traced program gave.

#include "program/program.h"
#include "tensor/compare.h"

namespace leapp {

/// A value may be this many times its port's spread away from the program's. The spread is the largest of a
/// few dozen differences, and the next difference may well be larger.
constexpr double kSpreadFactor = 10;

/// Compares two values of a port. What `chosen` leaves unset comes from the port, or else is the default. The
/// port's spread is allowed for unless an absolute tolerance was chosen.
Comparison compare_values(const Port& port, ByteSpan expected, ByteSpan actual, const Tolerance& chosen = {});

/// Widens the spread of the port, which must have one, to cover the difference between two of its values.
void widen_spread(Port& port, ByteSpan one, ByteSpan other);

/// The largest finite magnitude in a value of the port.
double largest_magnitude(const Port& port, ByteSpan value);

}  // namespace leapp
