#include <doctest/doctest.h>

#include <limits>

#include "report/json.h"
#include "report/junit.h"
#include "report/text.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

CaseResult compared(size_t index, Outcome outcome, const std::vector<float>& actual) {
  const Bytes expected = blob_of<float>({1, kInfinity}).bytes();
  PortResult port{.name = "y<\x1b", .type = floats(2), .outcome = outcome};
  port.comparison = compare(port.type, expected, blob_of(actual).bytes());
  return {.region = "a&b", .index = index, .call = index + 1, .outcome = outcome, .ports = {port}};
}

/// A case of every kind: exact, within tolerance, failed, faulted and skipped.
ValidateReport mixed_report() {
  ValidateReport report{.path = "caf\xe9.onnx", .kind = FileKind::kModel};
  report.validation.checks = {{.name = "structure", .detail = "sound"}};
  report.validation.cases = {
      compared(0, Outcome::kExact, {1, kInfinity}),
      compared(1, Outcome::kWithinTolerance, {1.0001F, kInfinity}),
      compared(2, Outcome::kFailed, {1, kNan}),
      {.region = "a&b", .index = 3, .outcome = Outcome::kFailed, .problem = Problem{.cause = "a fault"}},
      {.region = "a&b", .after_reset = true, .skipped_because = "the GPU faulted"}};
  return report;
}

TEST_CASE("JUnit counts a difference, a fault and a skipped case apart") {
  const std::string xml = junit_report(mixed_report());
  CHECK(mentions(xml, R"(<testsuites name="leapp validate" tests="6" failures="1" errors="1" skipped="1")"));
  CHECK(mentions(xml, R"(<testsuite name="caf\xE9.onnx: region a&amp;b" tests="5")"));
  CHECK(mentions(xml, R"(<failure message="&apos;y&lt;\x1B&apos;[1] is nan where eager gave inf)"));
  CHECK(mentions(xml, R"(<skipped message="the GPU faulted">)"));
}

TEST_CASE("JSON spells NaN and infinity as text, and holds only ASCII") {
  const std::string json = json_report(mixed_report());
  CHECK(mentions(json, R"("expected": "inf")"));
  CHECK(mentions(json, R"("actual": "nan")"));
  CHECK_FALSE(mentions(json, R"("max": null)"));
  CHECK(mentions(json, R"("path": "caf\ufffd.onnx")"));
  CHECK(mentions(json, R"("name": "y<\u001b")"));
  CHECK(mentions(json, R"("exit_code": 1)"));
}

TEST_CASE("the text gives each case's outcome, and the errors of those that differ") {
  const std::string text = text_report(mixed_report());
  CHECK(mentions(text, "case 0 (call 1): exact\n  case 1 (call 2): within tolerance\n"));
  CHECK(mentions(text, "absolute error: p50 0, p90 0.0001"));
  CHECK(mentions(text, "'y<\\x1B'[1] is nan where eager gave inf"));
  CHECK(mentions(text, "skipped, as the GPU faulted"));
  CHECK(mentions(text,
                 "\nfailed: 1 replay exact, 1 replay within tolerance, 2 replays failed, 1 replay skipped"));
}

}  // namespace
}  // namespace leapp
