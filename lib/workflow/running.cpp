#include "workflow/running.h"

#include "base/log.h"
#include "base/text.h"
#include "onnx/check_model.h"
#include "program/join.h"
#include "validate/attach_trace.h"
#include "validate/saved_case.h"
#include "workflow/input.h"
#include "workflow/onnxruntime.h"
#include "workflow/port_files.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

StaticCheck load_observations(Input& input, const fs::path& against) {
  if (input.file.kind == FileKind::kTrace) {
    throw Error{{.summary = formatted("cannot validate {} against another trace", input.name),
                 .cause = "a trace holds its own observations",
                 .remedy = "leave out --against, or name the model"}};
  }
  const Input trace = read_trace(against, "validate --against");
  attach_trace(input.file.program, trace.file.program, trace.name);
  for (const Region& region : input.file.program.regions) {
    if (!region.observations.empty()) continue;
    log(LogLevel::kWarning, formatted("{} holds no observations of '{}', so a difference cannot be located",
                                      trace.name, region.name));
  }
  return {"trace", "its operations, buffers and cases are those of " + trace.name};
}

/// A trace has no observations of a saved case, and ONNX Runtime cannot run one region of a pipeline alone.
void require_fit_for_saved_case(const ValidateRequest& request, const Program& program) {
  const bool needs_whole_graph = request.in_onnxruntime && program.regions.size() > 1;
  if (request.against.empty() && !needs_whole_graph) return;
  const char* option = needs_whole_graph ? "--runtime onnxruntime" : "--against";
  throw Error{{.summary = formatted("cannot use '{}' with {}", request.cases.string(), option),
               .cause = "it holds one call of one region, which was saved from a live program",
               .remedy = formatted("leave out {}", option)}};
}

}  // namespace

std::optional<StaticCheck> check_onnx(const Input& input) {
  const bool is_model = input.file.kind == FileKind::kModel;
  if (is_model) check_model(input.bytes, input.name, input.file.program);
  for (const RegionModel& model : input.file.models) {
    const std::string name = formatted("'{}'", model.path.string());
    check_model(model.bytes, name, read_program_file(model.bytes, name, model.path).program);
  }
  if (!is_model && input.file.kind != FileKind::kPipeline) return std::nullopt;
  return StaticCheck{"onnx", "the ONNX checker accepts it, and its nodes match their bundles"};
}

ValidateReport validate_file(const ValidateRequest& request) {
  Input input = read_input(request.path);
  const std::optional<StaticCheck> onnx = check_onnx(input);
  const bool is_saved_case = holds_saved_case(request.cases);
  if (is_saved_case) require_fit_for_saved_case(request, input.file.program);
  load_cases(input, request.cases);
  std::optional<StaticCheck> lineage;
  if (!request.against.empty()) lineage = load_observations(input, request.against);
  ValidateReport report{input.path, input.file.kind,
                        request.in_onnxruntime
                            ? validate_in_onnxruntime(input, request.options, request.provider)
                            : validate(input.file.program, request.options),
                        // The report must not suggest --against for a saved case.
                        lineage.has_value() || is_saved_case};
  std::vector<StaticCheck>& checks = report.validation.checks;
  if (lineage) checks.push_back(*lineage);
  if (onnx) checks.insert(checks.begin(), *onnx);
  return report;
}

ReplayReport replay_file(const ReplayRequest& request) {
  require_port_folder(request.folder);
  Input input = read_input(request.path);
  if (request.case_index) load_cases(input, request.cases);
  const Program program = join_regions(std::move(input.file.program));
  const NamedTensors values = request.case_index
                                  ? inputs_of_case(program.regions.front(), *request.case_index)
                                  : read_port_values(program, request.inputs);
  Replay result = replay(program, values, request.options);
  return {input.path, std::move(result.device), result.steps, save_ports(result.ports, request.folder),
          std::move(result.ignored)};
}

void profile_file(const fs::path& path, const ProfileOptions& options,
                  const std::function<void(const ProfileReport&)>& report) {
  Input input = read_input(path);
  try {
    load_cases(input);
  } catch (const Error& error) {
    const Problem& problem = error.problem();
    log(LogLevel::kWarning, formatted("the inputs will be zeros: {}: {}", problem.summary, problem.cause));
    for (Region& region : input.file.program.regions) region.cases.clear();
  }
  profile(input.file.program, options, [&](const Profile& result) { report({input.path, result}); });
}

}  // namespace leapp
