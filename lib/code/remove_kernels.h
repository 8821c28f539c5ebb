#pragma once

#include <set>
#include <string>

#include "base/bytes.h"

namespace leapp {

struct SlimCubin {
  Bytes image;
  std::string blanked_because;  ///< empty if the kernels were removed, not only blanked
};

/// The image without the kernels that are not in `keep`, and without the functions that only they reach. Of
/// the `unused` variables, which the code that stays must never use, those in global memory go too. No
/// instruction is read or changed, so this suits a vendor's code too. An image that has something unknown in
/// it is blanked instead, which keeps every number in it valid. With nothing to remove it is unchanged.
/// Throws Error for an image so malformed that it cannot be blanked.
SlimCubin remove_other_kernels(ByteSpan cubin, const std::set<std::string>& keep,
                               const std::set<std::string>& unused = {});

}  // namespace leapp
