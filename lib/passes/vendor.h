#pragma once

// A vendor's kernel is never disassembled, so it counts as writing every scratch buffer that it is given. A
// library also puts several tensors in one workspace, such as a convolution's transposed input and weights.
// `trace` tries which of those the launches really use (validate/vendor_trial.h), and export acts on that.

#include <map>
#include <vector>

#include "program/program.h"

namespace leapp {

/// The bytes of a buffer from `begin` up to `end`.
struct BufferPart {
  BufferId buffer{};
  uint64_t begin = 0;
  uint64_t end = 0;

  bool holds(const Address& address) const {
    const auto offset = static_cast<uint64_t>(address.offset_bytes);
    return address.buffer == buffer && begin <= offset && offset < end;
  }
  auto operator<=>(const BufferPart&) const = default;
};

/// Returns the launch if the operation runs a vendor's kernel, and null otherwise.
const Launch* vendor_launch(const Program& program, const Operation& operation);

/// Returns the scratch buffers that vendor launches have pointers into, each with its parts in order. A
/// buffer has several parts only if it looks like a workspace: each part then starts where a launch enters
/// it.
std::map<BufferId, std::vector<BufferPart>> find_vendor_parts(const Program& program, const Region& region);

/// Makes a buffer of each part of a `separable` one, and takes what a launch only reads out of its writes.
Program loosen_vendor_kernels(Program program);

Program forget_vendor_findings(Program program);

}  // namespace leapp
