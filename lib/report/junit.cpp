#include "report/junit.h"

#include <algorithm>

#include "base/text.h"
#include "report/escape.h"
#include "report/live_report.h"
#include "report/validation_text.h"

namespace leapp {
namespace {

struct Test {
  std::string name;
  std::string element;  ///< "failure", "error", "skipped", or empty for a pass
  std::string message;
  std::string details;
  double seconds = 0;
};

struct Suite {
  std::string name;
  std::vector<Test> tests;
};

Test failed_test(std::string name, std::string element, const Problem& problem) {
  return {std::move(name), std::move(element), problem.summary + ": " + problem.cause, Error{problem}.what()};
}

Test test_of(const StaticCheck& check) {
  if (check.problem) return failed_test(check.name, "failure", *check.problem);
  return {.name = check.name, .details = check.detail};
}

Test test_of(const CaseResult& result) {
  if (result.problem) return failed_test(case_name(result), "error", *result.problem);
  Test test{.name = case_name(result), .seconds = result.seconds};
  if (result.outcome == Outcome::kSkipped) {
    test.element = "skipped";
    test.message = result.skipped_because;
  }
  for (const PortResult& port : result.ports) {
    if (port.outcome == Outcome::kFailed && test.element.empty()) {
      test.element = "failure";
      test.message = describe_difference(port);
    }
    for (const std::string& line : difference_lines(port)) test.details += line + "\n";
  }
  return test;
}

std::string counts(const std::vector<Test>& tests) {
  const auto count = [&](std::string_view element) {
    return std::ranges::count(tests, element, &Test::element);
  };
  double seconds = 0;
  for (const Test& test : tests) seconds += test.seconds;
  return formatted(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests.size(),
                   count("failure"), count("error"), count("skipped"), seconds);
}

std::string test_xml(const Suite& suite, const Test& test) {
  std::string body;
  if (!test.element.empty()) {
    body = formatted(R"(<{0} message="{1}">{2}</{0}>)", test.element, xml_escaped(test.message),
                     xml_escaped(test.details));
  } else if (!test.details.empty()) {
    body = formatted("<system-out>{}</system-out>", xml_escaped(test.details));
  }
  return formatted("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
                   xml_escaped(suite.name), xml_escaped(test.name), test.seconds, body);
}

std::string document(const std::string& name, const std::vector<Suite>& suites) {
  std::vector<Test> all;
  std::string body;
  for (const Suite& suite : suites) {
    all.insert(all.end(), suite.tests.begin(), suite.tests.end());
    body += formatted("  <testsuite name=\"{}\" {}>\n", xml_escaped(suite.name), counts(suite.tests));
    for (const Test& test : suite.tests) body += test_xml(suite, test);
    body += "  </testsuite>\n";
  }
  return formatted(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\" {}>\n{}</testsuites>\n",
      xml_escaped(name), counts(all), body);
}

/// The file's name keeps the tests of several models apart when a CI job merges their reports.
std::string file_name(const ValidateReport& report) {
  return report.path ? report.path->filename().string() : "standard input";
}

Suite static_suite(const ValidateReport& report) {
  Suite suite{file_name(report) + ": static checks"};
  for (const StaticCheck& check : report.validation.checks) suite.tests.push_back(test_of(check));
  return suite;
}

/// One test stands for all of a region's calls, so its name is the same in every run.
Test test_of(const LiveReport& report, const LiveRegion& region) {
  const std::string name = "region " + region.name;
  if (report.difference && report.difference->call.region == region.name) {
    Test test =
        failed_test(name, report.difference->call.problem ? "error" : "failure", report.difference->problem);
    test.details += formatted("\n{}\n{}", calls_text(region), difference_text(report));
    return test;
  }
  if (report.problem) return {name, "skipped", "the run stopped early: " + calls_text(region)};
  return {.name = name, .details = calls_text(region)};
}

}  // namespace

std::string junit_report(const LiveReport& report) {
  Suite live{file_name(report.file) + ": live program"};
  for (const LiveRegion& region : report.regions) live.tests.push_back(test_of(report, region));
  if (report.regions.empty()) {
    live.tests.push_back({"program", "skipped", "a static check failed"});
  } else if (report.problem && !report.difference) {
    live.tests.push_back(failed_test("program", "error", *report.problem));
  }
  return document("leapp validate", {static_suite(report.file), live});
}

std::string junit_report(const ValidateReport& report) {
  const std::string file = file_name(report);
  std::vector<Suite> suites{static_suite(report)};
  for (const CaseResult& result : report.validation.cases) {
    const std::string name = formatted("{}: region {}", file, result.region);
    if (suites.back().name != name) suites.push_back({name});
    Test& test = suites.back().tests.emplace_back(test_of(result));
    if (!result.divergence) continue;
    const std::vector<std::string> lines = describe(*result.divergence);
    test.message += "; " + lines.front();
    if (!test.details.ends_with('\n')) test.details += '\n';
    test.details += joined(lines, "\n") + "\n" + next_step_text(report);
  }
  return document("leapp validate", suites);
}

std::string junit_report(const FailureReport& report) {
  const std::string name = "leapp " + report.command;
  return document(name, {{name, {failed_test(report.command, "error", report.problem)}}});
}

}  // namespace leapp
