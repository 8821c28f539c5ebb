// What export's passes leave for the runtime to do at load.

#include "runtime/harness.h"

namespace leapp {
namespace {

constexpr uint64_t kLargeBytes = 1 << 20;

/// y = x + 3 * weights, whose second term is worked out at load.
KernelBuilder folded_bias() {
  KernelBuilder builder;
  const BufferId weights =
      builder.buffer("weights", BufferKind::kConstant, kLargeBytes, blob_of(Floats(4, 2)));
  const BufferId bias = builder.buffer("bias", BufferKind::kConstant, 16);
  builder.scale(weights, bias, 3);
  builder.move_to_load();
  builder.each("add", {.reads = {builder.input("x"), bias}, .writes = {builder.output("y")}});
  return builder;
}

TEST_CASE("a load-time operation runs once for all sessions, and what only it reads is freed") {
  const DriverLog log;
  const auto model = load_model(folded_bias().build());
  CHECK(model->device_bytes().current < kLargeBytes);
  for (int round = 0; round < 2; ++round) {
    Session session{model};
    session.reset(nullptr);
    CHECK(call(session, {Floats(4, 1)})[0] == Floats(4, 7));
  }
  CHECK(log.lines() == std::vector<std::string>{"launch scale", "launch add", "launch add"});
}

TEST_CASE("a load-time operation whose module is each session's own runs in each, and again on a reset") {
  KernelBuilder builder = folded_bias();
  builder.variable("counter", BufferKind::kPersistent, {});
  Session session{load_model(builder.build())};
  CHECK(call(session, {Floats(4, 1)})[0] == Floats(4, 7));
  session.reset(nullptr);
  CHECK(call(session, {Floats(4, 2)})[0] == Floats(4, 8));
}

TEST_CASE("planned buffers share their memory") {
  KernelBuilder builder;
  BufferId value = builder.input("x");
  for (uint64_t step = 0; step < 6; ++step) {
    const BufferId next = builder.buffer("", BufferKind::kScratch, kLargeBytes);
    builder.scale(std::exchange(value, next), next, 2);
  }
  builder.scale(value, builder.output("y"), 2);
  Program program = builder.build();
  uint64_t turn = 0;
  for (Buffer& buffer : program.regions.front().buffers) {
    if (buffer.kind == BufferKind::kScratch)
      buffer.offset_bytes = turn++ % 2 * (kLargeBytes + kBufferAlignment);
  }
  const auto model = load_model(program);
  Session session{model};
  CHECK(call(session, {Floats(4, 1)})[0] == Floats(4, 128));
  CHECK(model->device_bytes().current < 3 * kLargeBytes);
}

}  // namespace
}  // namespace leapp
