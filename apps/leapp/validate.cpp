#include <memory>
#include <stdexcept>

#include "command.h"
#include "workflow/running.h"

namespace leapp {
namespace {

struct Arguments {
  ValidateRequest request;
  std::filesystem::path junit;
};

uint32_t parse_architecture(std::string_view text) {
  if (text.starts_with("sm_")) text.remove_prefix(3);
  if (text.size() < 2 || text.size() > 3 || text.find_first_not_of("0123456789") != std::string_view::npos) {
    throw std::invalid_argument{"an architecture such as sm_87"};
  }
  return std::stoi(std::string{text});
}

std::vector<Option> declare(Arguments& arguments) {
  ValidateOptions& options = arguments.request.options;
  return {
      program_file_option(arguments.request.path),
      cases_option(arguments.request.cases),
      path_option("--against", "TRACE", arguments.request.against,
                  "The trace of a model, to find the first launch that differs"),
      tolerance_option("--rtol", options.tolerance.rtol, "Relative tolerance"),
      tolerance_option("--atol", options.tolerance.atol, "Absolute tolerance"),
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

}  // namespace

Command validate_command() {
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments](const GlobalOptions& global, Results& results) {
    arguments->request.options.device = static_cast<int>(global.device);
    if (!arguments->request.provider.empty() && !arguments->request.in_onnxruntime) {
      throw usage_error("validate", "--provider needs --runtime onnxruntime");
    }
    results.divert_kernel_output();
    const ValidateReport report = validate_file(arguments->request);
    const std::optional<Problem> problem = report.validation.problem();
    results.publish_junit(report);
    results.publish(report, problem ? problem->code : ExitCode::kSuccess);
    if (problem) throw Error{*problem};
  };
  return {.name = "validate",
          .summary = "Replay every case, and compare with what the program gave",
          .example = "leapp validate actor.onnx --junit report.xml",
          .options = declare(*arguments),
          .destinations = [arguments] { return Destinations{.junit = arguments->junit}; },
          .run = run};
}

}  // namespace leapp
