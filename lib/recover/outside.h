#pragma once

#include "recover/usage.h"

namespace leapp::recover {

/// What other code does to a buffer between calls. Comparing bytes cannot show it when those stay the same,
/// as when the program clears a flag that no traced call had set.
enum class OutsideWrite {
  kNone,
  kEdits,   ///< it may write some of it
  kResets,  ///< it sets all of it before every steady call
};

class OutsideWrites {
 public:
  explicit OutsideWrites(const Series& series);

  OutsideWrite to(const Slot& slot) const;

 private:
  std::map<size_t, std::map<AllocationId, OutsideWrite>> before_call_;
};

}  // namespace leapp::recover
