// When the operations use the caller's memory, and when they must not.

#include "program/join.h"
#include "runtime/harness.h"
#include "runtime/lowered_call.h"

namespace leapp {
namespace {

/// Room for several tensors on the GPU, each aligned unless a test says otherwise.
struct Pool {
  static constexpr size_t kStride = 128;

  float* at(size_t tensor, float value) const {
    float* data = static_cast<float*>(memory.get()) + tensor * kStride;
    std::fill_n(data, kStride, value);
    return data;
  }

  Context context{find_device(0)};
  CurrentContext current{context};
  DeviceMemory memory = allocate_device(64 * kStride * sizeof(float));
};

Floats values(const float* data) { return {data, data + kCount}; }

/// Gives how many nodes the call added to graphs.
uint64_t nodes_built(Session& session, const std::vector<const void*>& inputs,
                     const std::vector<void*>& outputs) {
  const uint64_t before = stand_in_call_count("cuGraphAddKernelNode_v2");
  session.run(inputs, outputs, nullptr);
  session.wait();
  return stand_in_call_count("cuGraphAddKernelNode_v2") - before;
}

/// y = 2a + b, in two launches.
Program weighted_sum() {
  KernelBuilder builder;
  const BufferId a = builder.input("a");
  const BufferId b = builder.input("b");
  const BufferId y = builder.output("y");
  builder.scale(a, y, 2);
  builder.each("accumulate", {.reads = {b}, .updates = {y}});
  return builder.build();
}

TEST_CASE_FIXTURE(Pool, "aligned device memory needs no copy, and only the nodes that use it are updated") {
  Session session{load_model(weighted_sum())};
  float* y = at(2, -1);
  CHECK(nodes_built(session, {at(0, 1), at(1, 10)}, {y}) == 2);
  CHECK(values(y) == Floats(4, 12));
  const uint64_t updates = stand_in_call_count("cuGraphExecKernelNodeSetParams_v2");
  CHECK(nodes_built(session, {at(0, 1), at(3, 20)}, {y}) == 0);
  CHECK(stand_in_call_count("cuGraphExecKernelNodeSetParams_v2") == updates + 1);
  CHECK(values(y) == Floats(4, 22));
}

TEST_CASE_FIXTURE(Pool, "a small input that many launches use is copied, so that one node is updated") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId y = builder.output("y");
  builder.scale(x, y, 2);
  for (int i = 0; i < 3; ++i) builder.each("accumulate", {.reads = {x}, .updates = {y}});
  for (const bool in_place : {false, true}) {
    Session session{load_model(builder.build()), {.busy_inputs_in_place = in_place}};
    float* result = at(2, -1);
    CHECK(nodes_built(session, {at(0, 1)}, {result}) == (in_place ? 4 : 5));
    const uint64_t updates = stand_in_call_count("cuGraphExecKernelNodeSetParams_v2");
    nodes_built(session, {at(1, 3)}, {result});
    CHECK(stand_in_call_count("cuGraphExecKernelNodeSetParams_v2") == updates + (in_place ? 4 : 1));
    CHECK(values(result) == Floats(4, 15));
  }
}

TEST_CASE_FIXTURE(Pool,
                  "copies and fills that are ready together share a launch, on the caller's memory too") {
  KernelBuilder builder;
  builder.copy(builder.input("x"), builder.output("copied"));
  builder.add(make_operation(Fill{{builder.output("filled")}, bits(2.5F), sizeof(float), kCount}));
  for (const bool merged : {false, true}) {
    Session session{load_model(builder.build()), {.merged_transfers = merged}};
    CHECK(nodes_built(session, {at(0, 1)}, {at(1, -1), at(2, -1)}) == (merged ? 1 : 2));
    float* copied = at(4, -1);
    float* filled = at(5, -1);
    nodes_built(session, {at(3, 7)}, {copied, filled});
    CHECK(values(copied) == Floats(4, 7));
    CHECK(Floats(filled, filled + 5) == Floats{2.5, 2.5, 2.5, 2.5, -1});
  }
}

TEST_CASE_FIXTURE(Pool, "misaligned tensors are copied, all inputs by one launch") {
  Session session{load_model(weighted_sum())};
  float* y = at(2, -1);
  CHECK(nodes_built(session, {at(0, 1) + 4, at(1, 10) + 1}, {y + 1}) == 4);
  CHECK(Floats(y, y + 6) == Floats{-1, 12, 12, 12, 12, -1});
}

TEST_CASE_FIXTURE(Pool, "an output that overlaps an input is written after that has been read") {
  Session session{load_model(weighted_sum())};
  for (const size_t shift : {0, 2}) {
    float* b = at(1, 10);
    nodes_built(session, {at(0, 1), b}, {b + shift});
    CHECK(values(b + shift) == Floats(4, 12));
  }
}

TEST_CASE_FIXTURE(Pool, "ever new placements settle on graphs that exist") {
  Session session{load_model(weighted_sum())};
  for (const bool settled : {false, true}) {
    for (size_t bits = 0; bits < 8; ++bits) {
      float* y = at(2, -1) + (bits & 1);
      const uint64_t built = nodes_built(session, {at(0, 1) + (bits & 2), at(1, 10) + (bits & 4)}, {y});
      CHECK(values(y) == Floats(4, 12));
      CHECK((!settled || built == 0));
    }
  }
}

TEST_CASE_FIXTURE(Pool, "an input that the program writes stays as the caller gave it") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  builder.each("accumulate", {.reads = {x}, .updates = {x}});
  builder.alias_output("y", x);
  Session session{load_model(builder.build())};
  const float* input = at(0, 3);
  float* y = at(1, -1);
  nodes_built(session, {input}, {y});
  CHECK(values(input) == Floats(4, 3));
  CHECK(values(y) == Floats(4, 6));
}

TEST_CASE_FIXTURE(Pool, "outputs and state that share a buffer with a port in place are copied from it") {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId h = builder.state("h");
  const BufferId next = builder.rebind("h");
  builder.each("add", {.reads = {x, h}, .writes = {next}});
  for (const char* name : {"first", "second"}) builder.alias_output(name, next);
  builder.alias_output("echo", x);
  Session session{load_model(builder.build())};
  for (const size_t base : {0, 4}) {
    const std::array results{at(base + 1, -1), at(base + 2, -1), at(base + 3, -1)};
    nodes_built(session, {at(base, 5)}, {results.begin(), results.end()});
    const float total = base == 0 ? 5 : 10;
    CHECK(std::vector{values(results[0]), values(results[1]), values(results[2]), state_of(session)} ==
          std::vector{Floats(4, total), Floats(4, total), Floats(4, 5), Floats(4, total)});
  }
}

TEST_CASE_FIXTURE(Pool, "more ports than one launch can copy") {
  constexpr size_t kPorts = LinearCopies::kMaxPieces + 3;
  KernelBuilder builder;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  for (size_t port = 0; port < kPorts; ++port) {
    builder.alias_output("y" + std::to_string(port), builder.input("x" + std::to_string(port)));
    inputs.push_back(at(port, static_cast<float>(port)) + 1);
    outputs.push_back(at(kPorts + port, -1));
  }
  Session session{load_model(builder.build())};
  CHECK(nodes_built(session, inputs, outputs) == 4);
  for (size_t port = 0; port < kPorts; ++port) {
    CHECK(values(static_cast<float*>(outputs[port])) == Floats(4, static_cast<float>(port)));
  }
}

TEST_CASE("a port is not bound if its address is stored, or if it is written before a guard") {
  KernelBuilder builder;
  const BufferId listed = builder.input("listed");
  builder.region().buffers[builder.constant("table", Blob{Bytes(8)})].relocations = {{0, {listed, 0}}};
  const BufferId x = builder.input("x");
  builder.scale(x, builder.output("early"), 2);
  builder.guard(x, blob_of(Floats{1}));
  builder.scale(x, builder.output("late"), 2);
  builder.output("never written");
  CHECK(bindable_ports(builder.build()) == std::set{PortId{1}, PortId{3}});
  builder.add_region("second");
  builder.guard(builder.persistent("flag", blob_of(Floats{1})), blob_of(Floats{1}));
  CHECK(bindable_ports(join_regions(builder.build())) == std::set{PortId{1}});
}

}  // namespace
}  // namespace leapp
