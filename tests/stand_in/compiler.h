#pragma once

#include "base/bytes.h"

namespace stand_in {

/// 90, unless LEAPP_STAND_IN_ARCHITECTURE says otherwise.
uint32_t architecture();

/// 13000, unless LEAPP_STAND_IN_DRIVER says otherwise.
int driver_version();

/// The cubin for this GPU of a cubin, a fat binary or PTX text.
leapp::Bytes cubin_for(const void* image);

}  // namespace stand_in
