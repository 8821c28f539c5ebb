#include <bit>

#include "stand_in/fixture.h"
#include "tensor/compare.h"
#include "validate/far_inputs.h"
#include "validate/shipped.h"
#include "validate/write_trial.h"

namespace leapp {
namespace {

const Floats kSmall{1, 2, 3, 4};

/// `y` is `x`, except that it is twice `x` where `x` is beyond 1000.
KernelBuilder rare_branch(bool knows_of_the_read) {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId rare = builder.scratch("rare");
  builder.each("add", {.reads = {x, x}, .writes = {rare}});
  builder.each("choose", {.reads = {x, rare}, .writes = {builder.output("y")}});
  if (!knows_of_the_read) std::erase(builder.region().call.operations.back().reads, rare);
  builder.add_case({{"x", {.before = blob_of(kSmall)}}, {"y", {.after = blob_of(kSmall)}}});
  return builder;
}

/// Adds to `memory` the part of `x` that is beyond the limit, in a launch that is believed only to read it.
KernelBuilder gated_update(float limit) {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId beyond = builder.scratch("beyond");
  const BufferId memory = builder.constant("memory", blob_of(kSmall));
  const BufferId y = builder.output("y");
  builder.each("excess", {.reads = {x}, .writes = {beyond}, .scalars = {std::bit_cast<uint32_t>(limit)}});
  builder.each("accumulate", {.reads = {beyond, memory}});
  builder.each("add", {.reads = {x, memory}, .writes = {y}});
  builder.add_case({{"x", {.before = blob_of(kSmall)}}, {"y", {.after = blob_of(Floats{2, 4, 6, 8})}}});
  return builder;
}

TEST_CASE("a program whose effects are right ships as it was recorded") {
  const ShippedVerdict verdict = check_shipped(rare_branch(true).build(), {});
  CHECK(verdict.difference.value_or("") == "");
  CHECK(verdict.incomplete == "");
}

TEST_CASE("work that pruning wrongly removes is missed only on far inputs") {
  const Program program = rare_branch(false).build();
  CHECK(!check_shipped(program, {.far_inputs = false}).difference);
  const std::string difference = check_shipped(program, {}).difference.value_or("");
  CHECK(difference.starts_with("on inputs about 1000 times as large as the traced ones, 'y' has 0 where"));
}

TEST_CASE("a constant that is written on far inputs is named, though no result shows it") {
  KernelBuilder builder = rare_branch(true);
  const BufferId limits = builder.constant("limits", blob_of(kSmall));
  const BufferId beyond = builder.scratch("beyond");
  builder.each("excess",
               {.reads = {BufferId{}}, .writes = {beyond}, .scalars = {std::bit_cast<uint32_t>(1e3F)}});
  builder.each("accumulate", {.reads = {beyond, limits}});
  // Pruning keeps the launch, because it is believed to write the output.
  builder.region().call.operations.back().writes = {builder.region().ports.back().buffer};
  const std::string difference = check_shipped(builder.build(), {}).difference.value_or("");
  CHECK(difference.starts_with("on some inputs a launch writes buffer 3 'limits'"));
}

TEST_CASE("a fault on some made-up inputs proves nothing either way, and the others are still tried") {
  for (const bool knows_of_the_read : {true, false}) {
    KernelBuilder builder = rare_branch(knows_of_the_read);
    builder.each("sign_or_trap", {.reads = {BufferId{}}, .writes = {builder.output("sign")}});
    builder.region().cases.clear();
    builder.add_case({{"x", {.before = blob_of(kSmall)}},
                      {"y", {.after = blob_of(kSmall)}},
                      {"sign", {.after = blob_of(Floats{1, 1, 1, 1})}}});
    const ShippedVerdict verdict = check_shipped(builder.build(), {});
    CHECK(verdict.difference.has_value() != knows_of_the_read);
    CHECK(verdict.incomplete.starts_with("on inputs about 1000 times as small"));
  }
}

TEST_CASE("a vendor's hidden write is found, whether or not any far input opens its gate") {
  for (const float limit : {1e3F, 1e30F}) {
    Program program = gated_update(limit).build();
    CHECK(find_hidden_writes(program, {}).writes.empty());
    // The builder's kernels share a module, and only the second is to be a vendor's.
    Kernel& vendor = program.kernels[KernelId{1}];
    vendor.module = program.modules.add(Module{program.modules[vendor.module]});
    program.modules.back().vendor = true;
    CHECK(find_hidden_writes(program, {}).writes == std::vector<HiddenWrite>{{1, BufferId{2}}});
  }
}

TEST_CASE("far inputs move floats of every type, zeros too, and keep the values of integers") {
  ProgramBuilder builder;
  const std::vector<int64_t> indices{0, 1, 2, 3};
  std::map<std::string, PortValues> values{{"indices", {.before = blob_of(indices)}}};
  builder.input("indices", {Dtype::kInt64, {4}});
  for (const Dtype dtype : {Dtype::kFloat16, Dtype::kBfloat16, Dtype::kFloat32, Dtype::kFloat64}) {
    builder.input(std::string{name_of(dtype)}, {dtype, {64}});
    values[std::string{name_of(dtype)}].before = Blob{Bytes(64 * size_of(dtype))};
  }
  builder.add_case(values);
  const Region& region = builder.region();
  const std::vector<InputSet> sets = far_inputs(region);
  for (const PortId id : region.ports.ids()) {
    const TensorType& type = region.ports[id].type;
    const Bytes large = sets.at(2).calls.front().values[id].before.bytes();
    const double furthest =
        compare(type, region.cases.front().values[id].before.bytes(), large).absolute_error.max;
    CHECK((is_floating(type.dtype) ? furthest > 1000 && furthest <= 2000 : furthest == 0));
  }
  CHECK(sets.back().calls.front().values.front().before == blob_of(std::vector<int64_t>{2, 3, 0, 1}));
}

TEST_CASE("a region without inputs gets one set of calls, since more would be the same") {
  ProgramBuilder builder;
  builder.output("y", {Dtype::kInt64, {1}});
  builder.add_case({{"y", {.after = blob_of(std::vector<int64_t>{1})}}});
  const std::vector<InputSet> sets = distinct_far_inputs(builder.region());
  REQUIRE(sets.size() == 1);
  CHECK(sets.front().calls.size() == 1);
}

}  // namespace
}  // namespace leapp
