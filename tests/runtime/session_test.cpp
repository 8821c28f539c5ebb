// What calls compute, and what sessions share.

#include "runtime/harness.h"
#include "support/problem.h"

namespace leapp {
namespace {

const Floats kX{1, 2, 3, 4};

TEST_CASE("a call runs its operations by their dependencies, or in order if serial") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId left = builder.scratch("left");
  const BufferId right = builder.scratch("right");
  builder.scale(x, left, 10);
  builder.each("add",
               {.reads = {x, builder.constant("bias", blob_of(Floats{5, 6, 7, 8}))}, .writes = {right}});
  builder.each("accumulate", {.reads = {left}, .updates = {right}});
  builder.copy(right, builder.output("y"));
  for (const bool serial : {false, true}) {
    Session session{load_model(builder.build()), serial ? kInOrder : Schedule{}};
    const DriverLog log;
    CHECK(call(session, {kX})[0] == Floats{16, 28, 40, 52});
    CHECK(log.lines().front() == (serial ? "launch scale" : "launch add"));
  }
}

TEST_CASE("state is carried, read, set and reset") {
  Session session{load_model(running_total().build())};
  CHECK(call(session, {kX})[0] == Floats{202, 204, 206, 208});
  CHECK(call(session, {kX})[0] == Floats{204, 208, 212, 216});
  CHECK(state_of(session) == Floats{102, 104, 106, 108});
  session.set_state(0, std::as_bytes(std::span{kX}), nullptr);
  CHECK(call(session, {kX})[0] == Floats{4, 8, 12, 16});
  session.reset(nullptr);
  CHECK(state_of(session) == Floats(4, 100));
}

TEST_CASE("state that is rebound is carried after an output has taken its old value") {
  KernelBuilder builder;
  const BufferId h = builder.state("h", floats(4), blob_of(kX));
  builder.scale(h, builder.rebind("h"), 2);
  builder.alias_output("old", h);
  Session session{load_model(builder.build())};
  CHECK(call(session)[0] == kX);
  CHECK(call(session)[0] == Floats{2, 4, 6, 8});
  CHECK(state_of(session) == Floats{4, 8, 12, 16});
}

TEST_CASE("a persistent buffer is zero past its initial bytes, and a reset restores all of it") {
  KernelBuilder builder;
  const BufferId kept = builder.buffer("kept", BufferKind::kPersistent, 16, blob_of(Floats{7}));
  builder.each("accumulate", {.reads = {builder.input("x")}, .updates = {kept}});
  builder.copy(kept, builder.output("y"));
  Session session{load_model(builder.build())};
  CHECK(call(session, {kX})[0] == Floats{8, 2, 3, 4});
  CHECK(call(session, {kX})[0] == Floats{9, 4, 6, 8});
  session.reset(session.stream());
  CHECK(call(session, {kX})[0] == Floats{8, 2, 3, 4});
}

TEST_CASE("sessions share constants but not state, and outlive each other and the model's handle") {
  constexpr uint64_t kWeightBytes = 1 << 20;
  KernelBuilder builder = running_total();
  builder.buffer("weights", BufferKind::kConstant, kWeightBytes);
  auto model = load_model(builder.build());
  const uint64_t alone = model->device_bytes().current;
  CHECK(alone >= kWeightBytes);

  auto first = std::make_unique<Session>(model);
  Session second{model};
  const uint64_t with_two = model->device_bytes().current;
  CHECK(with_two < alone + kWeightBytes);
  call(*first, {kX});
  first.reset();
  CHECK(model->device_bytes().current == (alone + with_two) / 2);
  CHECK(model->device_bytes().peak == with_two);
  model.reset();
  CHECK(call(second, {kX})[0] == Floats{202, 204, 206, 208});
}

TEST_CASE("a constant that points into a session's buffer, at any depth, belongs to the session") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId fixed = builder.constant("fixed", blob_of(kX));
  const BufferId table = builder.constant("table", Blob{Bytes(32)});
  const BufferId outer = builder.constant("outer", Blob{Bytes(8)});
  builder.region().buffers[table].relocations = {
      {0, {x, 12}}, {8, {fixed, 4}}, {16, {x, 0}}, {24, {fixed, 0}}};
  builder.region().buffers[outer].relocations = {{0, {table, 0}}};
  const OperationId gather = builder.each("gather", {.reads = {table}, .writes = {builder.output("y")}});
  builder.region().call.operations[gather].reads = {x, fixed, table};
  const Program program = builder.build();
  CHECK(divide_region(program, program.regions.front()).shared.buffers == std::vector{fixed});

  const auto model = load_model(program);
  Session first{model};
  Session second{model};
  CHECK(call(first, {{10, 20, 30, 40}})[0] == Floats{40, 2, 10, 1});
  CHECK(call(second, {{50, 60, 70, 80}})[0] == Floats{80, 2, 50, 1});
}

TEST_CASE("a constant larger than the staging memory arrives whole, with a pointer across the seam") {
  constexpr uint64_t kSeam = 1 << 20;
  Bytes bytes(3 * kSeam + 5);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  KernelBuilder builder;
  const BufferId large = builder.constant("large", Blob{bytes});
  builder.region().buffers[large].relocations = {{0, {large, 0}}, {kSeam - 3, {large, 24}}};
  Session session{load_model(builder.build())};

  const Bytes loaded = session.read_buffer(large, nullptr);
  const auto address = load<uint64_t>(loaded, 0);
  CHECK(address % kBufferAlignment == 0);
  store(bytes, 0, address);
  store(bytes, kSeam - 3, address + 24);
  CHECK(loaded == bytes);
}

TEST_CASE("a module with a written variable is loaded for each session, and reset") {
  KernelBuilder builder;
  builder.variable("gain", BufferKind::kConstant, blob_of(Floats{10}));
  const BufferId counter = builder.variable("counter", BufferKind::kPersistent, blob_of<uint32_t>({5}));
  const OperationId count =
      builder.each("count_calls", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  auto& writes = builder.region().call.operations[count].writes;
  writes.insert(writes.begin(), counter);
  const auto model = load_model(builder.build());
  Session first{model};
  Session second{model};
  CHECK(call(first, {kX})[0] == Floats{16, 26, 36, 46});
  CHECK(call(first, {kX})[0] == Floats{17, 27, 37, 47});
  CHECK(call(second, {kX})[0] == Floats{16, 26, 36, 46});
  first.reset(nullptr);
  CHECK(call(first, {kX})[0] == Floats{16, 26, 36, 46});
}

TEST_CASE("a module whose variables never change is loaded once, and they lose the cubin's values") {
  KernelBuilder builder;
  builder.variable("gain", BufferKind::kConstant, {});
  builder.each("apply_gain", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  const uint64_t loads = stand_in_call_count("cuModuleLoadData");
  const auto model = load_model(builder.build());
  Session first{model};
  Session second{model};
  CHECK(call(second, {kX})[0] == Floats(4, 0));
  CHECK(stand_in_call_count("cuModuleLoadData") == loads + 2);  // with the runtime's own
}

TEST_CASE("regions that set one variable differently each keep their value, together or alone") {
  KernelBuilder builder;
  for (const float gain : {3.0F, 5.0F}) {
    if (gain != 3) builder.add_region("second");
    builder.variable("gain", BufferKind::kConstant, blob_of(Floats{gain}));
    builder.each("apply_gain", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  }
  const auto model = load_model(builder.build());
  Session both{model};
  CHECK(call(both, {Floats(4, 1), Floats(4, 2)}) == std::vector{Floats(4, 3), Floats(4, 10)});
  Program alone = builder.build();
  alone.regions.erase(alone.regions.begin());
  Session second{load_model(alone)};
  CHECK(call(second, {Floats(4, 1)}) == std::vector<Floats>{Floats(4, 5)});
}

TEST_CASE("a launch gets the shared memory and the cluster size that it had") {
  KernelBuilder builder;
  builder.each("apply_gain", {.reads = {builder.input("x")}, .writes = {builder.output("y")}},
               {.grid = {16, 1, 1},
                .shared_bytes = 100 * 1024,
                .cluster = {16, 1, 1},
                .shared_carveout = 100,
                .cooperative = true});
  const uint64_t attributes = stand_in_call_count("cuGraphKernelNodeSetAttribute");
  Session session{load_model(builder.build())};
  CHECK(call(session, {kX})[0] == Floats{2, 4, 6, 8});
  CHECK(stand_in_call_count("cuGraphKernelNodeSetAttribute") == attributes + 3);
}

TEST_CASE("a stepwise call shows each buffer on the way, and carries state") {
  KernelBuilder builder;
  const BufferId h = builder.state("h", floats(4), blob_of(kX));
  const BufferId next = builder.rebind("h");
  const OperationId add = builder.each("add", {.reads = {builder.input("x"), h}, .writes = {next}});
  const OperationId scale = builder.scale(next, builder.output("y"), 3);
  Session session{load_model(builder.build())};
  Floats y(4);
  session.begin_call(std::vector<const void*>{kX.data()}, session.stream());
  CHECK(values_of(session.read_buffer(next, session.stream())) == Floats(4, 0));
  session.issue(add, session.stream());
  CHECK(values_of(session.read_buffer(next, session.stream())) == Floats{2, 4, 6, 8});
  session.issue(scale, session.stream());
  session.end_call(std::vector<void*>{y.data()}, session.stream());
  CHECK(y == Floats{6, 12, 18, 24});
  CHECK(state_of(session) == Floats{2, 4, 6, 8});
}

TEST_CASE("a model for another architecture is refused before its code is loaded") {
  Program program = running_total().build();
  const uint64_t loads = stand_in_call_count("cuModuleLoadData");
  program.target.architecture = 87;
  check_fails(ExitCode::kNoGpu, "traced on sm_87 (Test GPU) and does not run on sm_90",
              [&] { load_model(program); });
  CHECK(stand_in_call_count("cuModuleLoadData") == loads);
  static_assert(runs_on(80, 89) && runs_on(120, 121) && !runs_on(89, 86) && !runs_on(89, 90));
  static_assert(runs_on(87, 87) && !runs_on(80, 87) && !runs_on(86, 87) && !runs_on(87, 89));
}

TEST_CASE("a missing GPU is named, in this process or from a child") {
  check_fails(ExitCode::kNoGpu, "can see 1 GPU", [] { Model{running_total().build(), {.device = 3}}; });
  CHECK(list_devices() == std::vector{find_device(0)});
  CHECK_NOTHROW(require_device(0));
  const Switch no_device{"LEAPP_STAND_IN_NO_DEVICE"};
  check_fails(ExitCode::kNoGpu, "CUDA_ERROR_NO_DEVICE", [] { load_model(running_total().build()); });
  check_fails(ExitCode::kNoGpu, "CUDA_ERROR_NO_DEVICE", [] { require_device(0); });
}

TEST_CASE("a model that cannot be loaded says why, and leaves nothing behind") {
  const uint64_t objects = stand_in_live_objects();
  const auto refused = [](ExitCode code, const std::string& words, const auto& change) {
    KernelBuilder builder = running_total();
    change(builder);
    check_fails(code, words, [&] {
      Session session{load_model(builder.build())};
      call(session, {kX});
    });
  };
  refused(ExitCode::kBadInput, "kernel 'absent' is not in", [](KernelBuilder& b) { b.launch("absent", {}); });
  refused(ExitCode::kBadInput, "variable 'absent' is not in",
          [](KernelBuilder& b) { b.variable("absent", BufferKind::kPersistent, {}); });
  refused(ExitCode::kBadInput, "has 4 bytes in its module, not 8", [](KernelBuilder& b) {
    b.region().buffers[b.variable("gain", BufferKind::kConstant, {})].size_bytes = 8;
  });
  refused(ExitCode::kBadInput, "CUDA_ERROR_INVALID_IMAGE", [](KernelBuilder& b) {
    b.use_module(Blob{Bytes(100)});
    b.launch("any", {});
  });
  refused(ExitCode::kBadInput, "cannot run launch 2 (wait_for)", [](KernelBuilder& b) {
    b.launch("wait_for", {.reads = {b.scratch("flag")}}, {.block = {2048, 1, 1}});
  });
  refused(ExitCode::kNoGpu, "cannot allocate",
          [](KernelBuilder& b) { b.scratch("huge", uint64_t{1} << 39); });
  CHECK(stand_in_live_objects() == objects);
}

}  // namespace
}  // namespace leapp
