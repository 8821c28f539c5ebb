#pragma once

#include "streams.h"

namespace stand_in {

/// Checks a launch and copies its arguments at once, and gives the work to do later.
Action launch_action(const CUDA_KERNEL_NODE_PARAMS& launch);

/// A copy of each of that launch's arguments.
std::vector<leapp::Bytes> arguments_of(const CUDA_KERNEL_NODE_PARAMS& launch);

/// Where the argument lies among the launch's parameters.
size_t offset_of_argument(const CUDA_KERNEL_NODE_PARAMS& launch, size_t index);

/// Runs the launch with these arguments. Only work that is running may call it.
void run_now(CUDA_KERNEL_NODE_PARAMS launch, std::vector<leapp::Bytes> arguments);

/// Checks an attribute of that launch.
void check_attribute(const CUDA_KERNEL_NODE_PARAMS& launch, CUlaunchAttributeID id,
                     const CUlaunchAttributeValue& value);

}  // namespace stand_in
