#pragma once

// What each operation of the traced program found and left in its buffers. Only `trace` has this, and uses it
// to check a program that does not repeat itself one operation at a time; see validate/launch_proof.h.

#include <map>
#include <optional>
#include <vector>

#include "program/observations.h"

namespace leapp {

/// The whole contents of a buffer at one moment.
struct EagerContents {
  Fingerprint fingerprint;
  std::optional<Blob> bytes;  ///< set if the recorder kept them; an empty blob stands for zeros
};

/// A buffer that one run of an operation may read or write.
struct EagerUse {
  uint32_t buffer = 0;  ///< its number
  EagerContents before;
  EagerContents after;
  bool is_new = false;  ///< the run has another allocation for the buffer than earlier work had
};

using EagerRun = std::vector<EagerUse>;

struct EagerCall {
  size_t case_index = 0;
  std::map<uint32_t, EagerContents> start;  ///< by the buffer's number

  /// By the operation's number, its runs in order. The nodes of the program's own graphs are left out,
  /// because nothing can be seen between them.
  std::map<uint32_t, std::vector<EagerRun>> runs;
};

}  // namespace leapp
