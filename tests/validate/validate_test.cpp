#include "validate/validate.h"

#include "container/program_file.h"
#include "stand_in/fixture.h"
#include "support/problem.h"

namespace leapp {
namespace {

using enum Outcome;

constexpr PortId kTotal{1};
constexpr PortId kY{2};

std::vector<Outcome> outcomes(const Validation& validation) {
  std::vector<Outcome> result(validation.cases.size());
  std::ranges::transform(validation.cases, result.begin(), &CaseResult::outcome);
  return result;
}

void check_problem(const Validation& validation, ExitCode code, const std::string& words) {
  CHECK(validation.outcome() == kFailed);
  check_fails(code, words, [&] { throw Error{validation.problem().value()}; });
}

TEST_CASE("every case is replayed with state carried, and the first again after a reset") {
  const Validation validation = validate(running_total().build());
  CHECK(outcomes(validation) == std::vector{kExact, kExact, kExact, kExact});
  CHECK(validation.outcome() == kExact);
  CHECK(!validation.problem());
  CHECK(validation.device->architecture == 90);
  const CaseResult& last = validation.cases.back();
  CHECK(last.after_reset);
  CHECK(last.index == 0);
  CHECK(last.ports[0].name == "total");
  CHECK(last.ports[1].comparison.element_count == 4);
}

TEST_CASE("a failed guard fails its case, and the later ones are replayed") {
  KernelBuilder builder = guarded_total();
  float sum = 100;
  for (const float value : {1.0F, 2.0F, 1.0F}) {
    builder.add_case({{"x", {.before = blob_of(Floats(4, value))}},
                      {"total", {blob_of(Floats(4, sum)), blob_of(Floats(4, sum + value))}},
                      {"y", {.after = blob_of(Floats(4, 2 * (sum + value)))}}});
    sum += value;
  }
  const Validation validation = validate(builder.build());
  CHECK(outcomes(validation) == std::vector{kExact, kFailed, kExact, kExact});
  check_problem(validation, ExitCode::kDiffers, "guard 1 (a download at test.py:7)");
}

TEST_CASE("state that the program changed between calls is loaded") {
  KernelBuilder builder = running_total();
  Case& last = builder.region().cases.back();
  last.values[kTotal] = {blob_of(Floats(4, 0)), blob_of(Floats(4, 3))};
  last.values[kY].after = blob_of(Floats(4, 6));
  CHECK(validate(builder.build()).outcome() == kExact);
}

TEST_CASE("a wrong initial state is not hidden by the cases' own") {
  KernelBuilder builder = running_total();
  builder.region().buffers[builder.region().ports[kTotal].buffer].initial =
      blob_of(Floats{100, 100, 50, 100});
  const Validation validation = validate(builder.build());
  CHECK(outcomes(validation) == std::vector(4, kFailed));
  check_problem(validation, ExitCode::kDiffers,
                "'total'[2] is 51 where eager gave 101 (1 of 4 elements differs)");
}

TEST_CASE("a small difference is within tolerance unless the tolerance says otherwise") {
  KernelBuilder builder = running_total();
  builder.region().cases[1].values[kY].after = blob_of(Floats{206, 206.125, 206, 206});
  const Validation validation = validate(builder.build());
  CHECK(outcomes(validation) == std::vector{kExact, kWithinTolerance, kExact, kExact});
  CHECK(!validation.problem());
  check_problem(validate(builder.build(), {.tolerance = {.exact = true}}), ExitCode::kDiffers,
                "case 1 of 'step' differs");
  check_problem(validate(builder.build(), {.tolerance = {.rtol = 1e-5}}), ExitCode::kDiffers, "206.125");
}

TEST_CASE("a fault fails its case, and skips the rest, in other regions too") {
  Program program = running_total().build();
  program.regions.add(program.regions.front());
  program.regions.back().name = "other";
  const Switch fault{"LEAPP_STAND_IN_FAIL_LAUNCH", "3"};
  const Validation validation = validate(program);
  std::vector expected(12, kSkipped);  // four for each region, and for the two together
  expected[0] = kExact;
  expected[1] = kFailed;
  CHECK(outcomes(validation) == expected);
  CHECK(validation.cases.back().ports.back().name == "other/y");
  CHECK(validation.cases.back().skipped_because.find("faulted") != std::string::npos);
  check_problem(validation, ExitCode::kDiffers, "CUDA_ERROR_ILLEGAL_ADDRESS");
}

TEST_CASE("static validation needs no GPU, and never calls a replay passed") {
  const Switch no_device{"LEAPP_STAND_IN_NO_DEVICE"};
  const Validation validation = validate(running_total().build(), {.static_only = true, .architecture = 90});
  CHECK(outcomes(validation) == std::vector(4, kSkipped));
  CHECK(validation.outcome() == kSkipped);
  CHECK(!validation.problem());
  CHECK(validation.checks.size() == 5);
  CHECK(validation.checks[2].detail == "2 kernels and 0 variables in 1 module");
  check_fails(ExitCode::kNoGpu, "usable GPU", [] { validate(running_total().build()); });
}

TEST_CASE("a changed byte of a constant fails static validation") {
  const Blob weights = Blob::copy_of(bytes_of("too short to shrink"));
  KernelBuilder builder = running_total();
  builder.constant("weights", weights);
  Bytes file;
  write_trace(builder.build(), [&](ByteSpan piece) { file.insert(file.end(), piece.begin(), piece.end()); });
  file.at(text_of(file).find(text_of(weights.bytes()))) ^= std::byte{1};
  const Validation validation =
      validate(read_program_file({file}, "the trace").program, {.static_only = true});
  check_problem(validation, ExitCode::kBadInput, "the trace");
  CHECK(validation.checks[1].name == "checksums");
  CHECK(validation.checks[1].problem);
}

TEST_CASE("each other static check can fail, and then nothing is replayed") {
  const uint64_t driver_calls = stand_in_call_count(nullptr);
  const auto fails = [](const std::string& words, const auto& change) {
    KernelBuilder builder = running_total();
    change(builder);
    check_problem(validate(builder.build()), ExitCode::kBadInput, words);
  };
  fails("no case", [](KernelBuilder& b) { b.region().cases.clear(); });
  fails("one entry for each port", [](KernelBuilder& b) { b.region().cases.back().values.pop_back(); });
  fails("kernel 'absent'", [](KernelBuilder& b) { b.launch("absent", {}); });
  fails("variable 'absent'", [](KernelBuilder& b) { b.variable("absent", BufferKind::kConstant, {}); });
  fails("not 8", [](KernelBuilder& b) {
    b.region().buffers[b.variable("gain", BufferKind::kConstant, {})].size_bytes = 8;
  });
  check_problem(validate(running_total().build(), {.architecture = 87}), ExitCode::kNoGpu,
                "does not run on sm_87");
  CHECK(stand_in_call_count(nullptr) == driver_calls);
}

}  // namespace
}  // namespace leapp
