#include "report/json.h"

#include <algorithm>

#include "base/text.h"
#include "report/json_parts.h"
#include "report/live_report.h"
#include "report/validation_text.h"

namespace leapp {
namespace {

constexpr int kSchemaVersion = 1;

Json problem_json(const Problem& problem) {
  return {{"summary", problem.summary}, {"cause", problem.cause}, {"remedy", problem.remedy}};
}

std::string document(std::string_view command, const Json& members,
                     const std::optional<Problem>& problem = {}) {
  Json json{{"schema_version", kSchemaVersion},
            {"command", command},
            {"exit_code", static_cast<int>(problem ? problem->code : ExitCode::kSuccess)}};
  if (problem) json["error"] = problem_json(*problem);
  json.update(members);
  // ASCII, so that no terminal takes a character of a name for a control code.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

template <typename Value, typename Convert>
Json or_null(const std::optional<Value>& value, const Convert& convert) {
  return value ? convert(*value) : Json();
}

Json path_json(const PathOrStream& path) { return path ? Json(path->string()) : Json(); }

Json sized_file_json(const SizedFile& file) {
  return {{"path", path_json(file.path)}, {"size_bytes", file.size_bytes}};
}

Json description_json(const DescriptionReport& description) {
  return {{"file", sized_file_json(description.file)},
          {"models", json_array(description.models, sized_file_json)}};
}

Json device_json(const Device& device) {
  Json json = target_json({device.architecture, device.driver_version, device.name});
  json["index"] = device.index;
  json["memory_bytes"] = device.memory_bytes;
  return json;
}

Json prune_totals_json(const ProgramTotals& totals) {
  return {{"operations", totals.operations},
          {"launches", totals.launches},
          {"kernels", totals.kernels},
          {"modules", totals.modules},
          {"buffers", totals.buffers},
          {"constants", totals.constants},
          {"initial_bytes", totals.initial_bytes}};
}

Json decision_json(const PruneDecision& decision) {
  return {{"region", decision.region},
          {"number", decision.number},
          {"operation", decision.operation},
          {"kept", decision.kept},
          {"reason", decision.reason}};
}

Json difference_json(const Difference& difference) {
  return {{"index", difference.index}, {"expected", difference.expected}, {"actual", difference.actual}};
}

Json percentiles_json(const Percentiles& error) {
  return {{"p50", error.p50}, {"p90", error.p90}, {"p99", error.p99}, {"max", error.max}};
}

Json comparison_json(const Comparison& comparison) {
  return {{"elements", comparison.element_count},
          {"different", comparison.different_count},
          {"failed", comparison.failed_count},
          {"first", or_null(comparison.first, difference_json)},
          {"worst", or_null(comparison.worst, difference_json)},
          {"absolute_error", percentiles_json(comparison.absolute_error)},
          {"relative_error", percentiles_json(comparison.relative_error)}};
}

Json port_result_json(const PortResult& port) {
  Json json = port_json(port.name, port.role, port.type);
  json["outcome"] = name_of(port.outcome);
  json["comparison"] = port.outcome == Outcome::kSkipped ? Json() : comparison_json(port.comparison);
  return json;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json numbered_json(const Numbered& item) {
  return {{"number", item.number}, {"description", item.description}};
}

Json changed_word_json(const ChangedWord& word) {
  return {{"offset", word.offset}, {"eager", word.eager}, {"replayed", word.replayed}};
}

Json divergence_json(const ValidateReport& report, const Divergence& divergence) {
  return {{"operation", or_null(divergence.operation, numbered_json)},
          {"kernel", text_or_null(divergence.kernel)},
          {"source_line", text_or_null(divergence.source_line)},
          {"buffer", or_null(divergence.buffer, numbered_json)},
          {"confirmed", divergence.confirmed},
          {"unchecked", divergence.unchecked},
          {"parameter_words", json_array(divergence.words, changed_word_json)},
          {"wrong_read", or_null(divergence.culprit, numbered_json)},
          {"likely_cause", name_of(divergence.cause)},
          {"description", joined(describe(divergence), "; ")},
          {"inspect", text_or_null(inspect_command_for(report, divergence))}};
}

Json case_json(const ValidateReport& report, const CaseResult& result) {
  return {{"region", result.region},
          {"index", result.index},
          {"call", result.call},
          {"after_reset", result.after_reset},
          {"outcome", name_of(result.outcome)},
          {"skipped_because", result.outcome == Outcome::kSkipped ? Json(result.skipped_because) : Json()},
          {"error", or_null(result.problem, problem_json)},
          {"ports", json_array(result.ports, port_result_json)},
          {"divergence", result.divergence ? divergence_json(report, *result.divergence) : Json()}};
}

Json engine_json(const EngineInfo& host) {
  return {
      {"name", host.name}, {"version", host.version}, {"provider", host.provider}, {"library", host.library}};
}

Json check_json(const StaticCheck& check) {
  return {{"name", check.name},
          {"passed", !check.problem},
          {"detail", check.detail},
          {"error", or_null(check.problem, problem_json)}};
}

Json validation_json(const ValidateReport& report) {
  const Validation& validation = report.validation;
  const Tolerance& tolerance = validation.tolerance;
  return {{"path", path_json(report.path)},
          {"kind", name_of(report.kind)},
          {"outcome", name_of(validation.outcome())},
          {"tolerance",
           {{"rtol", tolerance.relative()}, {"atol", tolerance.absolute()}, {"exact", tolerance.exact}}},
          {"device", or_null(validation.device, device_json)},
          {"runtime", or_null(validation.engine, engine_json)},
          {"checks", json_array(validation.checks, check_json)},
          {"cases",
           json_array(validation.cases, [&](const CaseResult& each) { return case_json(report, each); })}};
}

Json live_port_json(const LivePort& port) {
  Json json = port_json(port.name, port.role, port.type);
  json.update({{"outcome", name_of(port.outcome)},
               {"largest_error", port.largest_error},
               {"loaded_at_start", port.loaded_at_start},
               {"resets", port.resets}});
  return json;
}

Json live_region_json(const LiveRegion& region) {
  return {{"name", region.name},
          {"calls", region.calls},
          {"exact_calls", region.exact_calls},
          {"dropped_calls", region.dropped_calls},
          {"ports", json_array(region.ports, live_port_json)}};
}

Json live_difference_json(const LiveReport& report, const LiveDifference& difference) {
  const CaseResult& call = difference.call;
  const auto failed = std::ranges::find(call.ports, Outcome::kFailed, &PortResult::outcome);
  return {{"region", call.region},
          {"call", call.call},
          {"port", failed != call.ports.end() ? Json(failed->name) : Json()},
          {"drift", difference.is_drift},
          {"saved_case", path_json(report.saved_case)},
          {"reproduce", text_or_null(reproducing_command(report))}};
}

Json saved_port_json(const SavedPort& port) {
  Json json = port_json(port.name, port.role, port.type);
  json["path"] = port.path.string();
  return json;
}

Json timing_json(const Timing& timing) {
  return {{"min_us", timing.min_us},
          {"median_us", timing.median_us},
          {"p99_us", timing.p99_us},
          {"max_us", timing.max_us},
          {"mean_us", timing.mean_us}};
}

Json operation_timing_json(const OperationTiming& operation) {
  return {{"region", operation.region},
          {"number", operation.number},
          {"operation", operation.description},
          {"label", operation.label},
          {"time", timing_json(operation.timing)}};
}

Json finding_json(const Finding& finding) {
  return {{"part", finding.part},
          {"found", finding.found},
          {"detail", finding.detail},
          {"needed_for", finding.needed_for},
          {"remedy", finding.found ? Json() : Json(finding.remedy)}};
}

}  // namespace

std::string json_report(const TraceReport& report) {
  const auto proved_region = [&](RegionId id) {
    Json json = region_json(report.program.regions[id]);
    const Outcome proof = !report.output          ? Outcome::kSkipped
                          : report.exact[id] != 0 ? Outcome::kExact
                                                  : Outcome::kWithinTolerance;
    json["proof"] = name_of(proof);
    const auto seen = report.calls_seen.find(report.program.regions[id].name);
    json["calls_seen"] = seen != report.calls_seen.end() ? Json(seen->second) : Json();
    return json;
  };
  return document("trace", {{"output", or_null(report.output, sized_file_json)},
                            {"target", target_json(report.program.target)},
                            {"regions", json_array(report.program.regions.ids(), proved_region)},
                            {"edges", edges_json(report.program)}});
}

std::string json_report(const PruneFileReport& report) {
  const PruneReport& changes = report.changes;
  return document("prune",
                  {{"input", sized_file_json(report.input)},
                   {"output", sized_file_json(report.output)},
                   {"kept_outputs", changes.kept_outputs},
                   {"kept_state", changes.kept_state},
                   {"removed_outputs", changes.removed_outputs},
                   {"removed_inputs", changes.removed_inputs},
                   {"removed_state", changes.removed_state},
                   {"removed_regions", changes.removed_regions},
                   {"removed_kernels", changes.removed_kernels},
                   {"before", prune_totals_json(changes.before)},
                   {"after", prune_totals_json(changes.after)},
                   {"decisions", report.explain ? json_array(changes.decisions, decision_json) : Json()}});
}

std::string json_report(const ExportReport& report) {
  const auto pass_json = [&](const PassReport& pass) {
    Json changes = Json::array();
    for (const RegionId id : pass.changes.ids()) {
      for (const CostChange& change : pass.changes[id]) {
        changes.push_back({{"region", report.program.regions[id].name},
                           {"cost", name_of(change.cost)},
                           {"before", change.before},
                           {"after", change.after}});
      }
    }
    return Json{{"name", pass.name}, {"enabled", pass.enabled}, {"changes", changes}};
  };
  return document("export-onnx", {{"model", sized_file_json(report.model)},
                                  {"cases", sized_file_json(report.cases)},
                                  {"external_data", or_null(report.external_data, sized_file_json)},
                                  {"initial_values", or_null(report.initial_values, sized_file_json)},
                                  {"description", or_null(report.description, description_json)},
                                  {"triton_model", path_json(report.triton_model)},
                                  {"model_hash", to_hex(report.model_hash)},
                                  {"passes", json_array(report.passes, pass_json)},
                                  {"target", target_json(report.program.target)},
                                  {"regions", json_array(report.program.regions, region_json)},
                                  {"edges", edges_json(report.program)}});
}

std::string json_report(const ValidateReport& report) {
  return document("validate", validation_json(report), report.validation.problem());
}

std::string json_report(const LiveReport& report) {
  Json json = validation_json(report.file);
  json["outcome"] = name_of(report.outcome());
  if (report.difference) json["cases"].push_back(case_json(report.file, report.difference->call));
  json["live"] = {
      {"program", report.command},
      {"calls", report.calls()},
      {"regions", json_array(report.regions, live_region_json)},
      {"difference", report.difference ? live_difference_json(report, *report.difference) : Json()}};
  return document("validate", json, report.problem);
}

std::string json_report(const ReplayReport& report) {
  return document("replay", {{"path", path_json(report.path)},
                             {"device", device_json(report.device)},
                             {"steps", report.steps},
                             {"ports", json_array(report.ports, saved_port_json)},
                             {"ignored", report.ignored}});
}

std::string json_report(const ProfileReport& report) {
  const Profile& profile = report.profile;
  return document("profile", {{"path", path_json(report.path)},
                              {"device", device_json(profile.device)},
                              {"warmup", profile.options.warmup},
                              {"iterations", profile.options.iterations},
                              {"serial", profile.options.serial},
                              {"tuned", profile.options.tune},
                              {"inputs", profile.inputs_from_case ? "case" : "zeros"},
                              {"operations", profile.operation_count},
                              {"call", timing_json(profile.call)},
                              {"context_ms", profile.context_ms},
                              {"load_ms", profile.load_ms},
                              {"current_memory_bytes", profile.memory.current},
                              {"peak_memory_bytes", profile.memory.peak},
                              {"per_launch_passes", profile.per_launch_passes},
                              {"per_launch", json_array(profile.operations, operation_timing_json)}});
}

std::string json_report(const InspectReport& report) {
  Json members{{"path", path_json(report.path)}};
  members.update(file_json(report.file));
  return document("inspect", members);
}

std::string json_report(const DoctorReport& report) {
  return document("doctor", {{"version", report.version},
                             {"can_trace", report.can_trace},
                             {"can_replay", report.can_replay},
                             {"parts", json_array(report.findings, finding_json)},
                             {"devices", json_array(report.devices, device_json)}});
}

std::string json_report(const CacheReport& report) {
  return document("cache", {{"action", report.cleared ? "clear" : "info"},
                            {"folder", path_json(report.folder)},
                            {"entries", report.usage.entries},
                            {"size_bytes", report.usage.size_bytes}});
}

std::string json_report(const FailureReport& report) {
  return document(report.command, {{"passed_on", report.passed_on}}, report.problem);
}

}  // namespace leapp
