// Programs with unusual names for their regions and ports. test_marked_names.py says what must follow.
#include "record/scenario.h"

namespace scenario {
namespace {

template <size_t kBytes>
void long_names(int call) {
  static const CUdeviceptr kOutput = filled(0);
  const std::string region(kBytes, 'r');
  const CUdeviceptr x = next_input(call);
  const leapp::ScopedCall open{region.c_str()};
  mark(leapp_input, std::string(kBytes, 'x').c_str(), x, 1, region.c_str());
  launch("scale", x, kOutput, 2.0F);
  mark(leapp_output, std::string(kBytes, 'y').c_str(), kOutput, 1, region.c_str());
}

/// The input and the output have the names that a model would give to the two sides of the state.
void names_of_state_taken(int call) {
  static const CUdeviceptr kState = filled(1);
  static const CUdeviceptr kOutput = filled(0);
  const CUdeviceptr x = next_input(call);
  const leapp::ScopedCall open{"step"};
  mark(leapp_input, "h_in", x);
  mark(leapp_state, "h", kState);
  launch("accumulate", x, kState);
  launch("scale", kState, kOutput, 2.0F);
  mark(leapp_output, "h_out", kOutput);
}

}  // namespace

Scenarios names() {
  return {{"longest_names", long_names<1024>},
          {"too_long_names", long_names<1025>},
          {"names_of_state_taken", names_of_state_taken}};
}

}  // namespace scenario
