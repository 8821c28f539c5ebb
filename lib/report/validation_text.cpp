#include "report/validation_text.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "report/columns.h"
#include "report/escape.h"

namespace leapp {
namespace {

std::string words_for(Outcome outcome) {
  std::string words{name_of(outcome)};
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string percentiles_text(const Percentiles& error) {
  return formatted("p50 {:.3g}, p90 {:.3g}, p99 {:.3g}, max {:.3g}", error.p50, error.p90, error.p99,
                   error.max);
}

std::string index_text(const Shape& index) {
  std::vector<std::string> parts(index.size());
  std::ranges::transform(index, parts.begin(), [](int64_t position) { return std::to_string(position); });
  return "[" + joined(parts, ",") + "]";
}

std::string case_text(const CaseResult& result) {
  std::string text =
      formatted("  {} (call {}): {}", case_name(result), result.call, words_for(result.outcome));
  if (result.outcome == Outcome::kSkipped) text += ", as " + printable(result.skipped_because);
  if (result.problem) text += ": " + printable(result.problem->summary + ": " + result.problem->cause);
  text += '\n';
  for (const PortResult& port : result.ports) {
    for (const std::string& line : difference_lines(port)) text += formatted("    {}\n", printable(line));
  }
  if (result.divergence) {
    for (const std::string& line : describe(*result.divergence))
      text += formatted("    {}\n", printable(line));
  }
  return text;
}

std::string outcome_line(const Validation& validation) {
  std::vector<std::string> counts;
  for (const Outcome outcome :
       {Outcome::kExact, Outcome::kWithinTolerance, Outcome::kFailed, Outcome::kSkipped}) {
    const auto count = std::ranges::count(validation.cases, outcome, &CaseResult::outcome);
    if (count != 0) counts.push_back(formatted("{} {}", counted(count, "replay"), words_for(outcome)));
  }
  const std::string limits = tolerance_text(validation.tolerance);
  switch (validation.outcome()) {
    case Outcome::kSkipped: return formatted("static checks passed; {}\n", joined(counts));
    case Outcome::kFailed: return formatted("failed: {} ({})\n", joined(counts), limits);
    default: return formatted("passed: {} ({})\n", joined(counts), limits);
  }
}

}  // namespace

std::string file_word(const PathOrStream& path) {
  if (!path) return "FILE";
  std::string name = (path->string().starts_with('-') ? "./" : "") + path->string();
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"./_-"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(name, is_plain)) return name;
  std::string word = "'";
  for (const char letter : name) word += letter == '\'' ? std::string{R"('\'')"} : std::string{letter};
  return word + "'";
}

std::string tolerance_text(const Tolerance& tolerance) {
  return tolerance.exact ? "no tolerance"
                         : formatted("rtol {}, atol {}", tolerance.relative(), tolerance.absolute());
}

std::string case_name(const CaseResult& result) {
  return formatted("case {}{}", result.index, result.after_reset ? " after a reset" : "");
}

std::vector<std::string> difference_lines(const PortResult& port) {
  const Comparison& comparison = port.comparison;
  if (port.outcome == Outcome::kSkipped || !comparison.first) return {};
  std::vector<std::string> lines{describe_difference(port)};
  if (comparison.worst && comparison.worst->index != comparison.first->index) {
    lines.push_back(formatted("  the worst, at {}, is {} where eager gave {}",
                              index_text(comparison.worst->index), comparison.worst->actual,
                              comparison.worst->expected));
  }
  lines.push_back("  absolute error: " + percentiles_text(comparison.absolute_error));
  lines.push_back("  relative error: " + percentiles_text(comparison.relative_error));
  return lines;
}

std::string inspect_command_for(const ValidateReport& report, const Divergence& divergence) {
  if (!divergence.operation) return "";
  return formatted(R"(leapp inspect {} | grep -E '^ *(#|{})\*?  ')", file_word(report.path),
                   divergence.operation->number);
}

std::string next_step_text(const ValidateReport& report) {
  const std::vector<CaseResult>& cases = report.validation.cases;
  const auto failed = std::ranges::find(cases, Outcome::kFailed, &CaseResult::outcome);
  if (failed == cases.end()) return "";
  if (failed->divergence) {
    const std::string command = inspect_command_for(report, *failed->divergence);
    return command.empty() ? "" : formatted("to inspect it: {}\n", printable(command));
  }
  if (report.kind == FileKind::kTrace || report.against_trace || failed->faulted) return "";
  return formatted("to find the first launch that differs: leapp validate {} --against TRACE\n",
                   printable(file_word(report.path)));
}

std::string checks_text(const Validation& validation) {
  Columns checks;
  for (const StaticCheck& check : validation.checks) {
    checks.add({check.name, check.problem ? "failed" : "passed",
                check.problem ? check.problem->cause : check.detail});
  }
  return "static checks\n" + checks.text();
}

std::string validation_text(const Validation& validation) {
  std::string text = checks_text(validation);
  if (const std::optional<EngineInfo>& host = validation.engine) {
    text += printable(formatted("replayed in {} {}, on its {} provider, from '{}'", host->name, host->version,
                                host->provider, host->library)) +
            '\n';
  }
  const std::string* region = nullptr;
  for (const CaseResult& result : validation.cases) {
    if (region == nullptr || *region != result.region) {
      text += formatted("region '{}'\n", printable(result.region));
    }
    region = &result.region;
    text += case_text(result);
  }
  return text + outcome_line(validation);
}

}  // namespace leapp
