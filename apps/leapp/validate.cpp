#include <memory>
#include <stdexcept>

#include "command.h"
#include "report/junit.h"
#include "workflow/live_validation.h"
#include "workflow/output.h"
#include "workflow/running.h"

namespace leapp {
namespace {

struct Arguments {
  ValidateRequest request;
  std::filesystem::path junit;
  LiveRequest live;
  std::vector<std::string> ports;

  /// The last option given that needs a program, and the last that cannot be used with one.
  std::string live_option;
  std::string recorded_option;
};

uint32_t parse_architecture(std::string_view text) {
  if (text.starts_with("sm_")) text.remove_prefix(3);
  if (text.size() < 2 || text.size() > 3 || text.find_first_not_of("0123456789") != std::string_view::npos) {
    throw std::invalid_argument{"an architecture such as sm_87"};
  }
  return std::stoi(std::string{text});
}

/// Makes the option store its name in `given` when it is used.
Option noted(Option option, std::string& given) {
  option.set = [set = std::move(option.set), name = option.names, &given](const std::string& text) {
    given = name;
    set(text);
  };
  return option;
}

std::vector<Option> declare_live(Arguments& arguments) {
  LiveRequest& live = arguments.live;
  return {count_option("--calls", live.calls, {.least = 1},
                       "End the program after this many calls of each region"),
          count_option("--skip", live.skip, {}, "The program's calls of each region to ignore first"),
          list_option("--port", "OLD=NAME[:TYPE]", arguments.ports,
                      "Match the program's ports to a model that was made with this --port"),
          flag_option("--resync", live.options.resync, "Start every call from the program's state"),
          path_option("--save-case", "FILE", live.save_case,
                      "Where to save the program's call that differs (default <stem>.failed.safetensors)")};
}

std::vector<Option> declare_shared(Arguments& arguments) {
  ValidateOptions& options = arguments.request.options;
  return {
      program_file_option(arguments.request.path),
      cases_option(arguments.request.cases),
      path_option("--against", "TRACE", arguments.request.against,
                  "The trace of a model, to find the first launch that differs"),
      tolerance_option("--rtol", options.tolerance.rtol, "Relative tolerance", Tolerance{}.relative()),
      tolerance_option("--atol", options.tolerance.atol, "Absolute tolerance", Tolerance{}.absolute()),
      flag_option("--exact", options.tolerance.exact, "Fail on any difference")
          .excluding({"--rtol", "--atol"}),
      flag_option("--static", options.static_only, "Check all that needs no GPU, and skip the replays"),
      {"--arch", "sm_NN", "Also check that the code runs on this architecture",
       [&options](const std::string& text) { options.architecture = parse_architecture(text); }},
      choice_option(
          "--runtime", "NAME", {"leapp", "onnxruntime"},
          [&arguments](const std::string& name) { arguments.request.in_onnxruntime = name == "onnxruntime"; },
          "Replay in leapp (the default) or in onnxruntime"),
      choice_option(
          "--provider", "NAME", {"cpu", "cuda"},
          [&arguments](const std::string& name) { arguments.request.provider = name; },
          "ONNX Runtime's provider, cpu or cuda (default cuda, if it has that)"),
      path_option("--junit", "FILE", arguments.junit, "Also write a JUnit report, on every exit")};
}

std::vector<Option> declare(Arguments& arguments) {
  std::vector<Option> options = declare_shared(arguments);
  for (Option& option : options) {
    for (const char* name : {"--cases", "--against", "--static", "--runtime", "--provider"}) {
      if (option.names == name) option = noted(option, arguments.recorded_option);
    }
  }
  for (const Option& option : declare_live(arguments))
    options.push_back(noted(option, arguments.live_option));
  return options;
}

template <typename Report>
void publish(const Report& report, const std::optional<Problem>& problem, Results& results) {
  results.publish_junit(junit_report(report));
  results.publish(report, problem ? problem->code : ExitCode::kSuccess);
  if (problem) throw Error{*problem};
}

void run_on_cases(const Arguments& arguments, Results& results) {
  if (!arguments.live_option.empty())
    throw usage_error("validate", arguments.live_option + " needs a program after --");
  if (!arguments.request.provider.empty() && !arguments.request.in_onnxruntime) {
    throw usage_error("validate", "--provider needs --runtime onnxruntime");
  }
  results.divert_kernel_output();
  const ValidateReport report = validate_file(arguments.request);
  publish(report, report.validation.problem(), results);
}

void run_beside_program(const Arguments& arguments, const GlobalOptions& global, Results& results) {
  if (!arguments.recorded_option.empty())
    throw usage_error("validate", arguments.recorded_option + " cannot be used with a program after --");
  const ValidateOptions& options = arguments.request.options;
  LiveRequest request = arguments.live;
  request.path = arguments.request.path;
  request.architecture = options.architecture;
  request.options.device = options.device;
  request.options.tolerance = options.tolerance;
  request.options.port_changes = parse_port_changes(arguments.ports);
  require_distinct(request.save_case, arguments.junit);
  // The program inherits the diversion, which leaves standard output to the one JSON document.
  if (global.json) results.divert_kernel_output();
  const LiveReport report = validate_live(request);
  publish(report, report.problem, results);
}

}  // namespace

Command validate_command() {
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments](const GlobalOptions& global, Results& results) {
    arguments->request.options.device = static_cast<int>(global.device);
    if (arguments->live.command.empty()) return run_on_cases(*arguments, results);
    run_beside_program(*arguments, global, results);
  };
  return {.name = "validate",
          .summary = "Compare a model with its recorded cases, or with the live program after --",
          .example =
              "leapp validate actor.onnx --junit report.xml\n"
              "  leapp validate actor.onnx --calls 10000 -- python policy.py",
          .options = declare(*arguments),
          .take_program = [arguments](auto words) { arguments->live.command = std::move(words); },
          .destinations = [arguments] { return Destinations{.junit = arguments->junit}; },
          .run = run};
}

}  // namespace leapp
