#include "report/live_report.h"

#include <algorithm>

#include "base/text.h"
#include "report/columns.h"
#include "report/escape.h"
#include "report/validation_text.h"

namespace leapp {
namespace {

std::string port_text(const LivePort& port) {
  std::vector<std::string> parts;
  if (port.outcome == Outcome::kExact) parts.emplace_back("exact");
  if (port.outcome == Outcome::kFailed) parts.emplace_back("failed");
  if (port.outcome == Outcome::kSkipped) parts.emplace_back("not compared");
  if (port.outcome == Outcome::kWithinTolerance)
    parts.push_back(formatted("within tolerance, with errors up to {:.3g}", port.largest_error));
  if (port.loaded_at_start) parts.emplace_back("first value loaded from the program");
  if (port.resets != 0) parts.push_back(counted(port.resets, "reset") + " followed");
  return joined(parts, "; ");
}

std::string region_text(const LiveRegion& region) {
  Columns ports;
  for (const LivePort& port : region.ports) {
    const char* role = port.role == PortRole::kInput    ? "edge"
                       : port.role == PortRole::kOutput ? "output"
                                                        : "state";
    if (region.calls != 0) ports.add({port.name, role, to_string(port.type), port_text(port)});
  }
  return formatted("region '{}': {}\n{}", printable(region.name), calls_text(region), ports.text());
}

}  // namespace

uint64_t LiveReport::calls() const {
  uint64_t total = 0;
  for (const LiveRegion& region : regions) total += region.calls;
  return total;
}

Outcome LiveReport::outcome() const {
  if (problem) return Outcome::kFailed;
  const auto is_exact = [](const LiveRegion& region) {
    return std::ranges::count(region.ports, Outcome::kWithinTolerance, &LivePort::outcome) == 0;
  };
  return std::ranges::all_of(regions, is_exact) ? Outcome::kExact : Outcome::kWithinTolerance;
}

std::string calls_text(const LiveRegion& region) {
  std::string text = formatted("{} checked, {} exact", counted(region.calls, "call"), region.exact_calls);
  if (region.dropped_calls != 0) text += formatted("; the program dropped {} more", region.dropped_calls);
  return text;
}

std::string reproducing_command(const LiveReport& report) {
  if (!report.saved_case) return "";
  const Validation& validation = report.file.validation;
  const Tolerance& tolerance = validation.tolerance;
  std::string command =
      formatted("leapp validate {} --cases {}", file_word(report.file.path), file_word(report.saved_case));
  if (tolerance.exact) command += " --exact";
  if (tolerance.rtol) command += formatted(" --rtol {}", *tolerance.rtol);
  if (tolerance.atol) command += formatted(" --atol {}", *tolerance.atol);
  if (validation.device && validation.device->index != 0)
    command += formatted(" --device {}", validation.device->index);
  return command;
}

std::string difference_text(const LiveReport& report) {
  if (!report.difference) return "";
  const LiveDifference& difference = *report.difference;
  std::string text = difference.call.problem ? formatted("  {}\n", printable(difference.problem.cause)) : "";
  for (const PortResult& port : difference.call.ports) {
    if (port.outcome != Outcome::kFailed) continue;
    for (const std::string& line : difference_lines(port)) text += formatted("  {}\n", printable(line));
  }
  if (difference.is_drift) text += "  the call agrees if it starts from the program's own values\n";
  if (report.saved_case) text += formatted("to reproduce it: {}\n", printable(reproducing_command(report)));
  return text;
}

std::string text_report(const LiveReport& report) {
  const Validation& validation = report.file.validation;
  const std::string name = report.file.path ? report.file.path->string() : "standard input";
  std::string text = formatted("{}: a {}", printable(name), name_of(report.file.kind));
  if (validation.device) {
    text +=
        printable(formatted(", run on {} beside {}", validation.device->name, joined(report.command, " ")));
  }
  text += '\n' + checks_text(validation);
  for (const LiveRegion& region : report.regions) text += region_text(region);
  const std::string limits = tolerance_text(validation.tolerance);
  if (!report.problem)
    return text + formatted("passed: {} agreed ({})\n", counted(report.calls(), "call"), limits);
  return text + formatted("failed: {} ({})\n", printable(report.problem->summary), limits) +
         difference_text(report);
}

}  // namespace leapp
