#pragma once

namespace leapp {

/// The fat binary that the build makes of transfer_kernels.cu.
const void* transfer_image();

}  // namespace leapp
