#pragma once

#include <span>
#include <vector>

#include "cuda/driver.h"
#include "cuda/handles.h"
#include "program/kernel.h"
#include "program/operation.h"
#include "runtime/scalar_kernels.h"

namespace leapp {

/// An operation in the driver's terms, with real addresses. It can be a node of a graph, or go on a stream.
struct DriverLaunch {
  CUfunction function = nullptr;  ///< null for a copy or a fill of no bytes
  LaunchShape shape;
  Bytes parameters;
  std::vector<ByteRange> layout;
  std::vector<Relocation> port_pointers;  ///< the words of `parameters` that point into a port's buffer
  std::vector<Relocation> conditions;     ///< the words that must be given the handle of a kCondition buffer
  std::vector<ArgumentUpdate> bindings;   ///< the bytes that come from device memory; they have no node yet
  bool waits_first = false;               ///< as Kernel::waits_first, for the code that was loaded
};

/// A pointer to each parameter, which lasts as long as `launch.parameters` stays where it is.
std::vector<void*> arguments_of(const DriverLaunch& launch);

/// An edge into a node.
struct Dependency {
  CUgraphNode node = nullptr;
  bool early = false;  ///< the later kernel may start while this one runs, and waits for it by itself
  bool needs_no_release = false;  ///< as for a CallStep
};

/// What a schedule asks of the driver for a node.
struct Preferences {
  bool urgent = false;
  bool most_shared_memory = false;  ///< unless the launch has a preference of its own
};

/// These return the driver's result, so that the caller can say which operation failed.
CUresult add_node(const DriverLaunch& launch, CUgraph graph, std::span<const Dependency> after,
                  Preferences preferences, CUgraphNode& node);
CUresult update_node(const DriverLaunch& launch, void** arguments, CUgraphExec graph, CUgraphNode node);

/// Throws Error as `check_launched` does.
ExecutableGraph instantiate(CUgraph graph, unsigned int flags);

/// If `early`, the kernel may start while the one before it on the stream still runs.
CUresult issue_launch(const DriverLaunch& launch, CUstream stream, bool early = false);

/// As `check`, except that arguments which the driver refuses are bad input rather than a bad GPU.
void check_launched(CUresult result, const std::string& what);

}  // namespace leapp
