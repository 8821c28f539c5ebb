// Programs whose kernels store a pointer that no traced call chooses: the traced x[0] is never above 50.
// test_stored_pointers.py says what each computes.
#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;
constexpr Buffer kNull = 0;
constexpr size_t kPointerFloats = sizeof(Buffer) / sizeof(float);

/// A null pointer, with other data behind it, so that its buffer is not all zeros.
Buffer null_in_struct() {
  const Buffer slot = filled(1);
  must(cuMemsetD8(slot, 0, sizeof(Buffer)));
  return slot;
}

Buffer scaled(Buffer x, float factor) {
  const Buffer result = allocate();
  launch("scale", x, result, factor);
  return result;
}

/// Takes long enough that planning would give it the memory of any buffer whose last use has passed.
Buffer other_work(Buffer x) { return scaled(scaled(scaled(x, 1), 5), 1); }

/// `choose` puts `rare`, `usual` or null in a buffer, which it returns.
template <typename Choose>
void read_chosen(int call, const Choose& choose) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    const Buffer rare = scaled(x, 3);
    const Buffer usual = scaled(x, 2);
    const Buffer slot = choose(x, rare, usual);
    launch("read_through", slot, other_work(usual), y);
    return y;
  });
}

Buffer choose_into(Buffer slot, Buffer x, Buffer rare, Buffer usual) {
  launch("choose_pointer", x, rare, usual, slot);
  return slot;
}

Buffer chosen(Buffer x, Buffer rare, Buffer usual) {
  return choose_into(allocate(kPointerFloats), x, rare, usual);
}

Buffer chosen_in_lasting_buffer(Buffer x, Buffer rare, Buffer usual) {
  static const Buffer kSlot = filled(0, kPointerFloats);
  return choose_into(kSlot, x, rare, usual);
}

Buffer chosen_or_null(Buffer x, Buffer rare, Buffer /*usual*/) { return chosen(x, rare, kNull); }

Buffer chosen_and_copied(Buffer x, Buffer rare, Buffer /*usual*/) {
  static const std::array kSlots{null_in_struct(), null_in_struct(), null_in_struct()};
  choose_into(kSlots[0], x, rare, kNull);
  must(cuMemcpyDtoD(kSlots[1], kSlots[0], sizeof(Buffer)));
  launch("choose_from_table", filled(0), kSlots[1], kSlots[2]);
  return kSlots[2];
}

Buffer chosen_from_upload(Buffer x, Buffer rare, Buffer usual) {
  const std::array pointers{usual, rare};
  const Buffer table = allocate(2 * kPointerFloats);
  const Buffer slot = allocate(kPointerFloats);
  must(cuMemcpyHtoD(table, pointers.data(), sizeof(pointers)));
  launch("choose_from_table", x, table, slot);
  return slot;
}

void read_constant(int call) {
  static const Buffer kRare = filled(7);
  read_chosen(call, [](Buffer x, Buffer, Buffer usual) { return chosen(x, kRare, usual); });
}

/// Without the write, `rare` would be a constant, and what is computed from it would fold.
void write_chosen(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer rare = allocate();
    must(cuMemsetD32(rare, 0, kCount));
    launch("write_through", scaled(x, 3), chosen(x, rare, allocate()));
    launch("add", scaled(rare, 2), x, y);
    return y;
  });
}

/// The pointer is to the input itself, and is used one call later.
void read_in_next_call(int call) {
  static const Buffer kSlot = filled(0, kPointerFloats);
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("read_through", kSlot, scaled(x, 2), y);
    choose_into(kSlot, x, x, kNull);
    return y;
  });
}

void read_undeclared_input(int call) {
  static const Buffer kRare = allocate();
  must(cuMemcpyHtoD(kRare, values_for(call).data(), sizeof(Values)));
  read_chosen(call, [](Buffer x, Buffer, Buffer usual) { return chosen(x, kRare, usual); });
}

/// Nothing loads an address from the slot, so the work for `rare` is not needed.
void never_followed(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer slot = choose_into(allocate(), x, scaled(x, 3), kNull);
    launch("add", x, slot, y);
    return y;
  });
}

void grid_id(int call) {
  step(next_input(call), [](Buffer x, Buffer y) { return launch("add_grid_id", x, y), y; });
}

}  // namespace

Scenarios stored_pointers() {
  return {{"read_chosen", [](int call) { read_chosen(call, chosen); }},
          {"read_chosen_lasting", [](int call) { read_chosen(call, chosen_in_lasting_buffer); }},
          {"read_chosen_or_null", [](int call) { read_chosen(call, chosen_or_null); }},
          {"read_chosen_and_copied", [](int call) { read_chosen(call, chosen_and_copied); }},
          {"read_chosen_from_upload", [](int call) { read_chosen(call, chosen_from_upload); }},
          {"read_chosen_constant", read_constant},
          {"write_chosen", write_chosen},
          {"read_in_next_call", read_in_next_call},
          {"read_undeclared_input", read_undeclared_input},
          {"never_followed", never_followed},
          {"grid_id", grid_id}};
}

}  // namespace scenario
