#pragma once

namespace leapp {

/// The fat binary that the build makes of strided_copy.cu.
const void* strided_copy_image();

}  // namespace leapp
