// Programs that do not repeat themselves: as a contact simulator does, each appends to a list in the order of
// its threads, and then adds the list up. test_order_dependent.py says what must follow.
#include <cstdlib>

#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

Buffer list_of(Buffer x) {
  static const Buffer kList = filled(0);
  static const Buffer kLength = allocate(2);
  must(cuMemsetD8(kLength, 0, sizeof(uint64_t)));
  launch("append", x, kList, kLength);
  return kList;
}

/// A test changes the program through the environment.
float gain() {
  const char* text = std::getenv("SCENARIO_GAIN");
  return text != nullptr ? std::strtof(text, nullptr) : 0.5F;
}

/// The output is the memory of state that no marker declares.
void contacts(int call) {
  static const Buffer kVelocity = filled(1);
  step(next_input(call), [](Buffer x, Buffer /*y*/) {
    launch("add_up", list_of(x), kVelocity, gain());
    return kVelocity;
  });
}

/// No output shows the state, so its type is unknown unless it is registered.
template <bool kRegistered>
void hidden_velocity(int call) {
  static const Buffer kVelocity = filled(1);
  if (kRegistered) mark(leapp_register_buffer, "velocity", kVelocity);
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("add_up", list_of(x), kVelocity, gain());
    launch("scale", kVelocity, y, 2.0F);
    return y;
  });
}

/// The traced calls add zeros, in any order.
void lands_late(int call) {
  static const Buffer kVelocity = filled(1);
  static const Buffer kInAir = filled(0);
  step(call < 8 ? kInAir : next_input(call), [](Buffer x, Buffer /*y*/) {
    launch("add_up", list_of(x), kVelocity, gain());
    return kVelocity;
  });
}

/// The error of the first launch is far smaller than the spread of the sum.
void error_below_the_spread(int call) {
  static const Buffer kVelocity = filled(1);
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("add_residue", x, y);
    launch("add_up", list_of(y), kVelocity, gain());
    return kVelocity;
  });
}

void list_as_output(int call) {
  step(next_input(call), [](Buffer x, Buffer /*y*/) { return list_of(x); });
}

}  // namespace

Scenarios order_dependent() {
  return {{"contacts", contacts},
          {"hidden_velocity", hidden_velocity<false>},
          {"registered_velocity", hidden_velocity<true>},
          {"lands_late", lands_late},
          {"error_below_the_spread", error_below_the_spread},
          {"list_as_output", list_as_output}};
}

}  // namespace scenario
