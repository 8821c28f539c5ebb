#pragma once

#include <string>

#include "profile/profile.h"

namespace leapp {

/// The profile's spans in the Trace Event format, which Perfetto and Chrome open: one track for the host and
/// one for the GPU.
std::string timeline_json(const Profile& profile);

}  // namespace leapp
