#include "validate/replay.h"

#include "stand_in/fixture.h"
#include "support/problem.h"

namespace leapp {
namespace {

Tensor tensor(const Shape& shape, const Floats& values) {
  return {{Dtype::kFloat32, shape}, blob_of(values)};
}

const Tensor kOnes = tensor({4}, Floats(4, 1));
const Tensor kThreeSteps = tensor({3, 4}, {1, 1, 1, 1, 20, 20, 20, 20, 300, 300, 300, 301});

Floats total_of(const Replay& result) { return values_of(result.ports.back().value.data.bytes()); }

TEST_CASE("one value serves every step, and state is carried") {
  const Replay result = replay(running_total().build(), {{"x", kOnes}}, {.steps = 5});
  REQUIRE(result.ports.size() == 2);
  CHECK(result.ports[0].name == "y");
  CHECK(result.ports[0].value == tensor({4}, Floats(4, 210)));
  CHECK(result.ports[1].role == PortRole::kState);
  CHECK(total_of(result) == Floats(4, 105));
}

TEST_CASE("an extra leading axis gives a value for each step") {
  const Replay all = replay(running_total().build(), {{"x", kThreeSteps}});
  CHECK(all.steps == 3);
  CHECK(total_of(all) == Floats{421, 421, 421, 422});
  CHECK(total_of(replay(running_total().build(), {{"x", kThreeSteps}}, {.steps = 2})) == Floats(4, 121));
}

TEST_CASE("a case's inputs and state give that case's results") {
  const Program program = running_total().build();
  CHECK(total_of(replay(program, inputs_of_case(program.regions.front(), 2))) == Floats(4, 106));
  check_fails(ExitCode::kBadInput, "has 3 cases", [&] { inputs_of_case(program.regions.front(), 3); });
}

TEST_CASE("a pruned input is ignored if given, and not missed if not") {
  KernelBuilder builder = running_total();
  builder.region().ports.add({.name = "gone", .type = floats(9), .pruned = true});
  CHECK(replay(builder.build(), {{"x", kOnes}, {"gone", kOnes}}).ignored == std::vector<std::string>{"gone"});
  CHECK(total_of(replay(builder.build(), {{"x", kOnes}})) == Floats(4, 101));
}

TEST_CASE("wrong values are refused without a GPU, with what was expected and what was given") {
  const Switch no_device{"LEAPP_STAND_IN_NO_DEVICE"};
  KernelBuilder builder = running_total();
  const auto refused = [&](const std::string& words, const NamedTensors& values,
                           const ReplayOptions& options = {}) {
    check_fails(ExitCode::kBadInput, words, [&] { replay(builder.build(), values, options); });
  };
  refused("expected 'x' float32[4]; given none", {});
  refused("expected 'x' float32[4]; given 'y' float32[4]", {{"y", kOnes}});
  refused("expected float32[4]; given float32[2,2]", {{"x", tensor({2, 2}, Floats(4))}});
  refused("expected float32[4]; given int32[4]", {{"x", {{Dtype::kInt32, {4}}, kOnes.data}}});
  refused("expected float32[4]; given float32[0,4]", {{"x", tensor({0, 4}, {})}});
  refused("expected float32[4]; given float32[3,4]", {{"x", kOnes}, {"total", kThreeSteps}});
  refused("expected values for 4 steps; given float32[3,4]", {{"x", kThreeSteps}}, {.steps = 4});
  refused("0 steps", {{"x", kOnes}}, {.steps = 0});
  builder.input("z");
  refused("expected values for 3 steps; given float32[1,4]",
          {{"x", kThreeSteps}, {"z", tensor({1, 4}, Floats(4))}});
}

}  // namespace
}  // namespace leapp
