#pragma once

#include "recover/recover.h"

namespace leapp::recover {

/// A buffer's bytes with its trailing zeros written out, as a port's value needs them.
Blob whole_value(const Blob& bytes, uint64_t size_bytes);

/// Makes a buffer that no marker declared into a state port of bytes, with these values in the cases. The
/// caller links the operations afterwards. Finding a free name takes a look at every port, so a trial, which
/// may add a great many, does not have them `named`.
PortId add_state_port(Region& region, const Carried& carried, bool named = true);

}  // namespace leapp::recover
