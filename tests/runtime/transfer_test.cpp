// Copies and fills of every shape, against the same transfer in host memory.

#include <random>

#include "runtime/harness.h"

namespace leapp {
namespace {

constexpr uint64_t kSize = 8192;
constexpr int64_t kMiddle = kSize / 2;
constexpr BufferId kSource{0};
constexpr BufferId kTarget{1};

Bytes numbered(int step) {
  Bytes bytes(kSize);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i * step % 251);
  return bytes;
}

/// Runs the operation in a graph and then alone on a stream.
void check_operation(const Operation& operation, const Bytes& expected) {
  ProgramBuilder builder;
  builder.constant("source", Blob{numbered(1)});
  builder.persistent("target", Blob{numbered(7)});
  const OperationId id = builder.add(operation);
  Session session{load_model(builder.build())};
  session.run({}, {}, nullptr);
  CHECK(session.read_buffer(kTarget, nullptr) == expected);
  session.reset(nullptr);
  session.begin_call({}, nullptr);
  session.issue(id, nullptr);
  session.end_call({}, nullptr);
  CHECK(session.read_buffer(kTarget, nullptr) == expected);
}

void check_copy(const Pattern& pattern, int64_t source = kMiddle, int64_t target = kMiddle) {
  Bytes expected = numbered(7);
  transfer(pattern, numbered(1).data() + source, expected.data() + target);
  check_operation(make_operation(Copy{{kSource, source}, {kTarget, target}, pattern}), expected);
}

void check_fill(int64_t offset, uint32_t element_bytes, uint64_t columns, uint64_t rows = 1,
                uint64_t pitch = 0) {
  const uint32_t value = 0xA1B2C3D4 >> (32 - 8 * element_bytes);
  Bytes expected = numbered(7);
  for (uint64_t i = 0; i < rows * columns; ++i) {
    std::memcpy(&expected[offset + i / columns * pitch + i % columns * element_bytes], &value, element_bytes);
  }
  check_operation(make_operation(Fill{{kTarget, offset}, value, element_bytes, columns, rows, pitch}),
                  expected);
}

TEST_CASE("linear, 2D and 3D copies") {
  check_copy({0});
  check_copy({101}, 3, 5);
  check_copy({103}, 4, 8);
  check_copy({8191}, 0, 0);
  check_copy({12, {{5, 40, 12}}});
  check_copy({6, {{3, 10, 8}, {4, 50, 24}}});
  check_copy({4, {{2, 4, 4}, {2, 8, 8}, {2, 16, 16}, {2, 32, 32}}});
}

TEST_CASE("copies that no pitch describes") {
  check_copy({4, {{5, 12, 4}, {3, 4, 20}}});                 // a transpose
  check_copy({16, {{300, 0, 16}}}, 0, 0);                    // a broadcast
  check_copy({8, {{9, -8, 8}}});                             // a flip
  check_copy({6, {{3, 10, 6}, {2, 34, 18}}});                // slices between rows
  check_copy({3, {{2, 4, 3}, {2, 16, 6}, {2, 64, 12}}}, 1);  // three loops
}

TEST_CASE("the last value wins where a copy writes one place repeatedly") {
  check_copy({4, {{3, 4, 0}, {2, 100, 8}}});
}

TEST_CASE("random views are copied as on the host") {
  std::mt19937 random{1};
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution<int64_t>{low, high}(random);
  };
  for (int round = 0; round < 100; ++round) {
    const int64_t element = int64_t{1} << pick(0, 4);
    Pattern pattern{static_cast<uint64_t>(element)};
    for (int64_t axis = pick(1, 4); axis > 0; --axis) {
      pattern.loops.push_back({static_cast<uint64_t>(pick(1, 3)), pick(-20, 20) * element});
    }
    CAPTURE(round);
    check_copy(packed(pattern), kMiddle + pick(0, 2) * element);
  }
}

TEST_CASE("fills of every width and alignment") {
  for (const uint32_t element : {1, 2, 4}) {
    check_fill(8, element, 0);
    check_fill(8, element, 33);
    check_fill(16, element, 1600);
    check_fill(8, element, 5, 3, 5 * element);
    check_fill(8, element, 5, 3, 44);
  }
  check_fill(3, 4, 100);
  check_fill(2, 4, 100);
  check_fill(8, 2, 5, 3, 13);
}

}  // namespace
}  // namespace leapp
