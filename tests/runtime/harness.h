#pragma once

#include <algorithm>

#include "program/check.h"
#include "runtime/session.h"
#include "stand_in/fixture.h"

namespace leapp {

inline std::shared_ptr<const Model> load_model(const Program& program) {
  check_program(program);
  return std::make_shared<const Model>(program);
}

/// One call on pageable memory. Each output has four elements.
inline std::vector<Floats> call(Session& session, const std::vector<Floats>& inputs = {}) {
  std::vector<Floats> outputs(session.outputs().size(), Floats(kCount));
  std::vector<const void*> input_pointers(inputs.size());
  std::vector<void*> output_pointers(outputs.size());
  std::ranges::transform(inputs, input_pointers.begin(), [](const Floats& each) { return each.data(); });
  std::ranges::transform(outputs, output_pointers.begin(), [](Floats& each) { return each.data(); });
  session.run(input_pointers, output_pointers, session.stream());
  return outputs;
}

inline Floats state_of(Session& session, size_t index = 0) {
  Floats value(kCount);
  session.get_state(index, std::as_writable_bytes(std::span{value}), session.stream());
  return value;
}

enum class Place { kPageable, kPinned, kDevice };

/// Four floats in one kind of memory. The stand-in lets the host touch all three, without waiting for
/// anything.
class Memory {
 public:
  explicit Memory(Place place, float value = 0) {
    if (place == Place::kPinned) pinned_ = allocate_pinned(kCount * sizeof(float));
    if (place == Place::kDevice) device_ = allocate_device(kCount * sizeof(float));
    set(value);
  }

  float* data() {
    return static_cast<float*>(pinned_ ? pinned_.get() : device_ ? device_.get() : pageable_.data());
  }
  void set(float value) { std::fill_n(data(), kCount, value); }
  Floats get() { return {data(), data() + kCount}; }

 private:
  Floats pageable_ = Floats(kCount);
  PinnedMemory pinned_;
  DeviceMemory device_;
};

/// For a session with one input and one output.
inline void run(Session& session, Memory& input, Memory& output, CUstream stream) {
  const void* source = input.data();
  void* target = output.data();
  session.run({&source, 1}, {&target, 1}, stream);
}

}  // namespace leapp
