#pragma once

// What the tap tells `leapp validate`. Both come from one build, so the encoding has no version.

#include <string>
#include <vector>

#include "base/error.h"
#include "program/program.h"

namespace leapp::tap {

/// One port of a call, under the name that its marker gave it. The values are dense.
struct MarkedPort {
  std::string name;
  PortRole role = PortRole::kInput;
  TensorType type;
  Bytes before;               ///< for an input or a state
  Bytes after;                ///< for an output or a state
  bool is_generator = false;  ///< it is state that a model has only if its kernels draw from it
};

struct Message {
  enum class Kind : uint8_t {
    kCall,      ///< The program has closed a call of `region`.
    kDrop,      ///< A call of `region` was cut short, or its work was captured and not run.
    kComplete,  ///< Every region has made the calls that were asked for. No message follows.
    kFailure,   ///< The tap cannot go on, because of `problem`. No message follows.
  };

  Kind kind = Kind::kCall;
  std::string region;
  uint64_t call = 0;  ///< numbered as Case::call is
  std::vector<MarkedPort> ports;
  Problem problem;
};

Bytes encode(const Message& message);

/// Throws Error if the bytes are not a message, as when the program has overwritten the channel.
Message decode(ByteSpan bytes);

}  // namespace leapp::tap
