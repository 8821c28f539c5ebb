#pragma once

#include "base/error.h"

namespace leapp {

/// A call stopped at a guard. Unlike a fault, this leaves the session as the call found it, and usable.
class GuardFailure : public Error {
 public:
  using Error::Error;
};

}  // namespace leapp
