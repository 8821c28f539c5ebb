#include "report/text.h"

#include "base/text.h"
#include "report/columns.h"
#include "report/escape.h"
#include "report/program_text.h"
#include "report/summary.h"
#include "report/validation_text.h"

namespace leapp {
namespace {

std::string name_text(const PathOrStream& path, std::string_view stream = "standard input") {
  return path ? formatted("'{}'", printable(path->string())) : std::string{stream};
}

std::string wrote_line(const SizedFile& file, std::string_view what) {
  return formatted("wrote {} to {} ({})\n", what, name_text(file.path, "standard output"),
                   size_text(file.size_bytes));
}

std::string device_text(const Device& device) {
  return formatted("GPU {} ({}, {})", device.index, printable(device.name),
                   architecture_text(device.architecture));
}

std::string region_line(const Region& region) {
  const Totals totals = totals_of(region);
  return formatted("region '{}': {}, {} of constants", printable(region.name), operations_phrase(totals),
                   size_text(totals.constant_bytes));
}

std::string names_line(std::string_view heading, std::vector<std::string> names) {
  for (std::string& name : names) name = formatted("'{}'", printable(name));
  return names.empty() ? "" : formatted("{}: {}\n", heading, joined(names));
}

std::string passes_text(const ExportReport& report) {
  const Table<RegionId, Region>& regions = report.program.regions;
  Columns columns;
  for (const PassReport& pass : report.passes) {
    bool changed = false;
    for (const RegionId id : pass.changes.ids()) {
      if (pass.changes[id].empty()) continue;
      const std::string where = regions.size() == 1 ? "" : formatted("in '{}', ", regions[id].name);
      columns.add({std::exchange(changed, true) ? "" : pass.name, where + describe(pass.changes[id])});
    }
    if (!changed) columns.add({pass.name, pass.enabled ? "nothing to gain" : "switched off"});
  }
  return "passes\n" + columns.text();
}

std::string changes_text(const ProgramTotals& before, const ProgramTotals& after) {
  Columns columns;
  columns.add({"", "before", "after"});
  for (const auto& [name, member] :
       {std::pair{"operations", &ProgramTotals::operations}, std::pair{"launches", &ProgramTotals::launches},
        std::pair{"kernels", &ProgramTotals::kernels}, std::pair{"modules", &ProgramTotals::modules},
        std::pair{"buffers", &ProgramTotals::buffers}, std::pair{"constants", &ProgramTotals::constants}}) {
    columns.add({name, std::to_string(before.*member), std::to_string(after.*member)});
  }
  columns.add({"stored values", size_text(before.initial_bytes), size_text(after.initial_bytes)});
  return columns.text();
}

std::string decisions_text(const std::vector<PruneDecision>& decisions) {
  std::string text;
  const std::string* region = nullptr;
  for (const PruneDecision& decision : decisions) {
    if (region == nullptr || *region != decision.region) {
      text += formatted("region '{}'\n", printable(decision.region));
    }
    region = &decision.region;
    text += formatted("  {:7} {}: {}\n", decision.kept ? "kept" : "removed", printable(decision.operation),
                      printable(decision.reason));
  }
  return text;
}

std::string operation_times_text(const Profile& profile) {
  Columns columns;
  columns.add({"min us", "median us", "p99 us", "operation"});
  for (const OperationTiming& operation : profile.operations) {
    const bool several_regions = profile.operations.front().region != profile.operations.back().region;
    const Timing& timing = operation.timing;
    columns.add({formatted("{:.1f}", timing.min_us), formatted("{:.1f}", timing.median_us),
                 formatted("{:.1f}", timing.p99_us),
                 (several_regions ? operation.region + ": " : "") + operation.description +
                     (operation.label.empty() ? "" : " [" + operation.label + "]")});
  }
  return formatted("each operation alone, over {}\n{}", counted(profile.per_launch_passes, "pass", "passes"),
                   columns.text());
}

}  // namespace

std::string text_report(const TraceReport& report) {
  std::string text;
  for (const RegionId id : report.program.regions.ids()) {
    const Region& region = report.program.regions[id];
    text += report.output ? region_line(region) : formatted("region '{}'", printable(region.name));
    text += '\n' + ports_text(region, false) + notes_text(region);
    if (!report.output) continue;
    text += formatted("  replay matches {} {}\n", counted(region.cases.size(), "recorded call"),
                      report.exact[id] != 0 ? "bit for bit" : "within tolerance");
    if (const auto seen = report.calls_seen.find(region.name); seen != report.calls_seen.end())
      text += formatted("  operations were compared in {}\n", counted(seen->second, "call"));
  }
  text += edges_text(report.program);
  return report.output ? text + wrote_line(*report.output, "the trace") : text;
}

std::string text_report(const PruneFileReport& report) {
  const PruneReport& changes = report.changes;
  std::string text = report.explain ? decisions_text(changes.decisions) : "";
  text += names_line("kept outputs", changes.kept_outputs) + names_line("kept state", changes.kept_state) +
          names_line("removed outputs", changes.removed_outputs) +
          names_line("removed inputs", changes.removed_inputs) +
          names_line("removed state", changes.removed_state) +
          names_line("removed regions", changes.removed_regions);
  return text + changes_text(changes.before, changes.after) + wrote_line(report.output, "the pruned trace");
}

std::string text_report(const ExportReport& report) {
  std::string text;
  for (const Region& region : report.program.regions) {
    text += region_line(region) + '\n' + ports_text(region, false);
  }
  text += passes_text(report);
  text += edges_text(report.program) + wrote_line(report.model, "the model");
  if (report.external_data) text += wrote_line(*report.external_data, "its external data");
  if (report.initial_values) text += wrote_line(*report.initial_values, "its initial state");
  text += wrote_line(report.cases, "its cases");
  if (report.triton_model) text += formatted("wrote {}, for Triton\n", name_text(report.triton_model));
  if (!report.description) return text;
  for (const SizedFile& model : report.description->models) {
    if (model.path != report.model.path) text += wrote_line(model, "a region's model");
  }
  return text + wrote_line(report.description->file, "the pipeline's description");
}

std::string text_report(const ValidateReport& report) {
  const std::optional<Device>& device = report.validation.device;
  return formatted("{}: a {}{}\n{}{}", name_text(report.path), name_of(report.kind),
                   device ? ", replayed on " + device_text(*device) : "", validation_text(report.validation),
                   next_step_text(report));
}

std::string text_report(const ReplayReport& report) {
  Columns columns;
  for (const SavedPort& port : report.ports) {
    columns.add({std::string{word_for(port.role)}, port.name, to_string(port.type), port.path.string()});
  }
  return formatted("ran {} for {} on {}\n{}{}", name_text(report.path), counted(report.steps, "step"),
                   device_text(report.device), columns.text(),
                   names_line("ignored, as they were pruned", report.ignored));
}

std::string text_report(const ProfileReport& report) {
  const Profile& profile = report.profile;
  const Timing& call = profile.call;
  Columns columns;
  columns.add({"call", formatted("min {:.1f} us, median {:.1f} us, p99 {:.1f} us", call.min_us,
                                 call.median_us, call.p99_us)});
  columns.add(
      {"timed", formatted("{} of {}{}, after {} to warm up", counted(profile.options.iterations, "call"),
                          counted(profile.operation_count, "operation"),
                          profile.options.serial ? " in one chain"
                          : profile.options.tune ? ", tuned"
                                                 : "",
                          profile.options.warmup)});
  columns.add({"inputs", profile.inputs_from_case ? "those of the first case" : "zeros"});
  columns.add({"load", formatted("{:.1f} ms, after {:.1f} ms for the driver and its context", profile.load_ms,
                                 profile.context_ms)});
  columns.add({"device memory", formatted("{} now, {} at the peak", size_text(profile.memory.current),
                                          size_text(profile.memory.peak))});
  return formatted("{} on {}\n{}{}", name_text(report.path), device_text(profile.device), columns.text(),
                   profile.operations.empty() ? "" : operation_times_text(profile));
}

std::string text_report(const InspectReport& report) {
  const FileSizes& sizes = report.file.sizes;
  std::vector<std::string> parts;
  for (const auto& [name, size_bytes] :
       {std::pair{"code", sizes.code_bytes}, std::pair{"stored values", sizes.initial_bytes},
        std::pair{"cases", sizes.case_bytes}, std::pair{"index", sizes.index_bytes}}) {
    if (size_bytes != 0) parts.push_back(formatted("{} {}", name, size_text(size_bytes)));
  }
  const std::string external =
      sizes.external_bytes == 0 ? "" : formatted(", {} of it external data", size_text(sizes.external_bytes));
  return formatted("{}: a {} of {}{} ({})\n{}", name_text(report.path), name_of(report.file.kind),
                   size_text(sizes.total_bytes), external, joined(parts), program_text(report.file.program));
}

std::string text_report(const CacheReport& report) {
  if (!report.folder) return "nothing is cached; set LEAPP_CACHE_DIR to a folder for compiled code\n";
  return formatted("'{}' {} {} ({})\n", printable(report.folder->string()),
                   report.cleared ? "was cleared of" : "holds",
                   counted(report.usage.entries, "compiled module"), size_text(report.usage.size_bytes));
}

std::string text_report(const DoctorReport& report) {
  Columns columns;
  for (const Finding& finding : report.findings) {
    columns.add({finding.part, finding.found ? "found" : "missing", finding.detail});
    if (finding.found) continue;
    columns.add({"", "", "needed for: " + finding.needed_for});
    columns.add({"", "", "remedy: " + finding.remedy});
  }
  std::string text = formatted("leapp {}\n{}", report.version, columns.text());
  for (const Device& device : report.devices) {
    text += formatted("{} has {}\n", device_text(device), size_text(device.memory_bytes));
  }
  if (report.can_trace) return text + "every command can run here\n";
  if (report.can_replay) return text + "every command but trace can run here\n";
  return text + "only prune, export-onnx, inspect and validate --static can run here\n";
}

}  // namespace leapp
