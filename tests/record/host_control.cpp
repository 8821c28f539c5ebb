// Programs whose host steers a loop or a branch by a flag that it downloads. test_control_flow.py says what
// must follow. The first element of call K's input is K, counting from 1.
#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

int download(Buffer flag) {
  int value = 0;
  must(cuMemcpyDtoH(&value, flag, sizeof value));
  return value;
}

/// Whether the first element is above the limit. Each limit has one flag for all calls.
int exceeds(Buffer values, float limit) {
  static const std::map<float, Buffer> kFlags{{0.875F, allocate(1)}, {1, allocate(1)}, {1.5F, allocate(1)},
                                              {2.5F, allocate(1)},   {3, allocate(1)}, {6, allocate(1)},
                                              {100, allocate(1)}};
  launch("exceeds", values, kFlags.at(limit), limit);
  return download(kFlags.at(limit));
}

/// Memory that lasts as long as this object.
class Temporary {
 public:
  Temporary() = default;
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() { must(cuMemFree(address_)); }
  Buffer get() const { return address_; }

 private:
  Buffer address_ = allocate();
};

void scale(Buffer values, float factor) { launch("scale", values, values, factor); }

/// Each call copies its input to a temporary, lets `kBody` update that, and copies the result to the output.
template <void (*kBody)(Buffer values, int call)>
void in_place(int call) {
  step(next_input(call), [call](Buffer x, Buffer y) {
    const Temporary values;
    launch("scale", x, values.get(), 1.0F);
    kBody(values.get(), call);
    launch("scale", values.get(), y, 1.0F);
    return y;
  });
}

void marked_while(Buffer values, int /*call*/) {
  while (leapp_while("halve", exceeds(values, 1))) scale(values, 0.5F);
}

/// The fifth call, which is the captured one, runs no trip. Each trip has a temporary and a flag of its own.
void until_with_temporaries(Buffer values, int /*call*/) {
  static const Buffer kStep = filled(1);
  const auto is_large = [&] {
    const Temporary flag;
    launch("exceeds", values, flag.get(), 3.5F);
    return download(flag.get());
  };
  while (leapp_while("grow", !is_large())) {
    const Temporary sum;
    launch("add", values, kStep, sum.get());
    must(cuMemcpyDtoD(values, sum.get(), sizeof(Values)));
  }
}

/// The two sides differ only in an argument.
void marked_if_else(Buffer values, int /*call*/) {
  scale(values, leapp_if("large", exceeds(values, 3)) ? 2.0F : -1.0F);
  leapp_end_if();
}

void marked_nested(Buffer values, int /*call*/) {
  while (leapp_while("shrink", exceeds(values, 1))) {
    const Temporary copy;
    launch("scale", values, copy.get(), 1.0F);
    launch("scale", copy.get(), values, leapp_if("larger", exceeds(values, 3)) ? 0.25F : 0.5F);
    leapp_end_if();
  }
}

/// Only the early calls touch the total, which is state that no marker declares.
void state_in_a_branch(Buffer values, int /*call*/) {
  static const Buffer kTotal = filled(0);
  if (leapp_if("small", !exceeds(values, 3))) {
    launch("accumulate", values, kTotal);
    launch("scale", kTotal, values, 1.0F);
  }
  leapp_end_if();
}

void one_side_unseen(Buffer values, int /*call*/) {
  scale(values, leapp_if("huge", exceeds(values, 100)) ? 0.0F : 2.0F);
  leapp_end_if();
}

void loop_never_entered(Buffer values, int /*call*/) {
  while (leapp_while("huge", exceeds(values, 100))) scale(values, 0.5F);
}

/// All the loop's progress is in the side that no traced call takes.
void unseen_side_in_a_loop(Buffer values, int /*call*/) {
  while (leapp_while("shrink", exceeds(values, 1))) {
    scale(values, leapp_if("huge", exceeds(values, 100)) ? 0.25F : 0.5F);
    leapp_end_if();
  }
}

void side_seen_late(Buffer values, int /*call*/) {
  scale(values, leapp_if("late", exceeds(values, 6)) ? 3.0F : 2.0F);
  leapp_end_if();
}

void unmarked_while(Buffer values, int /*call*/) {
  while (exceeds(values, 1)) scale(values, 0.5F);
}

void unmarked_until(Buffer values, int /*call*/) {
  static const Buffer kDone = allocate(1);
  for (launch("is_within", values, kDone, 1.0F); !download(kDone); launch("is_within", values, kDone, 1.0F))
    scale(values, 0.5F);
}

/// The kept calls all take one trip, so only the watched ones show that the number of trips varies.
void unmarked_varies_late(Buffer values, int /*call*/) {
  while (exceeds(values, 0.875F)) scale(values, 0.125F);
}

/// From call 9 on, the host stops before the flag says so.
void unmarked_with_a_cap(Buffer values, int /*call*/) {
  for (int trip = 0; exceeds(values, 1) && trip < 3; ++trip) scale(values, 0.5F);
}

void marked_with_a_cap(Buffer values, int /*call*/) {
  for (int trip = 0; leapp_while("halve", exceeds(values, 1) && trip < 2); ++trip) scale(values, 0.5F);
}

void counter_in_a_loop(Buffer values, int /*call*/) {
  for (float divisor = 2; leapp_while("divide", exceeds(values, 1)); ++divisor) scale(values, 1 / divisor);
}

void argument_changes_late(Buffer values, int call) {
  while (leapp_while("halve", exceeds(values, 1))) scale(values, call < 6 ? 0.5F : 0.25F);
}

void left_by_break(Buffer values, int /*call*/) {
  while (leapp_while("halve", exceeds(values, 1))) {
    scale(values, 0.5F);
    break;
  }
}

void result_made_in_the_body(Buffer values, int /*call*/) {
  const float factor = leapp_if("large", exceeds(values, 3)) ? 2.0F : -1.0F;
  const Temporary result;
  launch("scale", values, result.get(), factor);
  leapp_end_if();
  launch("scale", result.get(), values, 1.0F);
}

void rebound_in_a_loop(Buffer values, int /*call*/) {
  Buffer latest = values;
  while (leapp_while("halve", exceeds(latest, 1))) {
    const Buffer next = allocate();
    launch("scale", latest, next, 0.5F);
    latest = next;
  }
}

void download_in_the_body(Buffer values, int /*call*/) {
  while (leapp_while("halve", exceeds(values, 1))) {
    download(values);
    scale(values, 0.5F);
  }
}

void flag_on_the_host(Buffer values, int call) {
  scale(values, leapp_if("odd", call % 2) ? 2.0F : -1.0F);
  leapp_end_if();
}

/// Each call's input is the next row of one buffer. Calls 3 and 10 have a large one.
void slices_of_a_batch(int call) {
  static const Buffer kBatch = [] {
    constexpr int kRows = 64;
    const Buffer batch = allocate(size_t{kRows} * kCount);
    for (int row = 0; row < kRows; ++row)
      must(cuMemcpyHtoD(batch + row * sizeof(Values),
                        values_for(row == 2 || row == 9 ? 200 + row : row).data(), sizeof(Values)));
    return batch;
  }();
  step(kBatch + call * sizeof(Values), [](Buffer x, Buffer y) {
    launch("scale", x, y, leapp_if("huge", exceeds(x, 100)) ? 2.0F : -1.0F);
    leapp_end_if();
    return y;
  });
}

/// As `perturb` takes them. Only an experiment can show that a kernel uses bytes of so large a struct.
struct Settings {
  unsigned seed = 1;
  float amount = 0;
  std::array<unsigned, 14> spare{};
};

/// Only every fifth call, from the second, runs the launch, and no far input does.
void argument_in_a_rare_side(int call) {
  step(next_input(call % 5), [call](Buffer x, Buffer y) {
    launch("scale", x, y, 1.0F);
    if (leapp_if("above", exceeds(x, 1.5F))) {
      if (leapp_if("below", !exceeds(x, 2.5F)))
        launch("perturb", x, y, Settings{.amount = call < 5 ? 1.0F : 7.0F});
      leapp_end_if();
    }
    leapp_end_if();
    return y;
  });
}

/// Other code rewrites the command before every call, and only the second call reads it.
void input_of_a_rare_side(int call) {
  static const Buffer kCommand = allocate();
  must(cuMemcpyHtoD(kCommand, values_for(call).data(), sizeof(Values)));
  step(next_input(call == 1 ? 200 : call), [](Buffer x, Buffer y) {
    launch("scale", x, y, 1.0F);
    if (leapp_if("huge", exceeds(x, 100))) launch("accumulate", kCommand, y);
    leapp_end_if();
    return y;
  });
}

/// The kept calls have at most one trip.
void counter_in_late_trips(Buffer values, int /*call*/) {
  scale(values, 0.3F);
  for (Settings settings{.amount = -1}; leapp_while("reduce", exceeds(values, 1)); settings.amount -= 1) {
    launch("perturb", values, values, settings);
  }
}

void never_two_trips(Buffer values, int /*call*/) {
  for (float divisor = 100; leapp_while("divide", exceeds(values, 3)); ++divisor) scale(values, 1 / divisor);
}

}  // namespace

Scenarios host_control() {
  return {{"marked_while", in_place<marked_while>},
          {"until_with_temporaries", in_place<until_with_temporaries>},
          {"marked_if_else", in_place<marked_if_else>},
          {"marked_nested", in_place<marked_nested>},
          {"state_in_a_branch", in_place<state_in_a_branch>},
          {"one_side_unseen", in_place<one_side_unseen>},
          {"loop_never_entered", in_place<loop_never_entered>},
          {"unseen_side_in_a_loop", in_place<unseen_side_in_a_loop>},
          {"side_seen_late", in_place<side_seen_late>},
          {"unmarked_while", in_place<unmarked_while>},
          {"unmarked_until", in_place<unmarked_until>},
          {"unmarked_varies_late", in_place<unmarked_varies_late>},
          {"unmarked_with_a_cap", in_place<unmarked_with_a_cap>},
          {"marked_with_a_cap", in_place<marked_with_a_cap>},
          {"counter_in_a_loop", in_place<counter_in_a_loop>},
          {"argument_changes_late", in_place<argument_changes_late>},
          {"left_by_break", in_place<left_by_break>},
          {"result_made_in_the_body", in_place<result_made_in_the_body>},
          {"rebound_in_a_loop", in_place<rebound_in_a_loop>},
          {"download_in_the_body", in_place<download_in_the_body>},
          {"slices_of_a_batch", slices_of_a_batch},
          {"argument_in_a_rare_side", argument_in_a_rare_side},
          {"input_of_a_rare_side", input_of_a_rare_side},
          {"counter_in_late_trips", in_place<counter_in_late_trips>},
          {"never_two_trips", in_place<never_two_trips>},
          {"flag_on_the_host", in_place<flag_on_the_host>}};
}

}  // namespace scenario
