#include "workflow/stages.h"

#include <set>

#include "base/links.h"
#include "base/progress.h"
#include "code/nvrtc.h"
#include "code/ptx_rewrite.h"
#include "container/cases_file.h"
#include "container/external_data.h"
#include "cuda/device.h"
#include "passes/export_passes.h"
#include "passes/portable.h"
#include "workflow/described_export.h"
#include "workflow/input.h"
#include "workflow/installation.h"
#include "workflow/output.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

void require_own_files(const TraceOptions& options, const fs::path& output) {
  require_distinct(output, options.save_journal);
  for (const fs::path& written : {output, options.save_journal}) {
    require_distinct(written, options.from_journal);
    for (const std::string& word : options.command) {
      std::error_code unknown;
      if (fs::is_regular_file(word, unknown)) require_distinct(written, word);
    }
  }
}

/// Splits each word at its commas, unless all of it names a port.
std::vector<std::string> split_names(const Program& program, const std::vector<std::string>& words) {
  std::set<std::string> ports;
  for (const Region& region : program.regions) {
    for (const Port& port : region.ports) ports.insert({port.name, region.name + "/" + port.name});
  }
  std::vector<std::string> names;
  for (std::string word : words) {
    for (size_t comma = 0; !ports.contains(word) && (comma = word.find(',')) != std::string::npos;) {
      names.push_back(word.substr(0, comma));
      word.erase(0, comma + 1);
    }
    names.push_back(std::move(word));
  }
  return names;
}

SizedFile saved(const WrittenFile& file) { return {file.path, file.size_bytes}; }

}  // namespace

TraceReport trace_to_file(const TraceOptions& options, const fs::path& output) {
  require_own_files(options, is_standard_stream(output) ? fs::path{} : output);
  std::optional<TraceOutput> destination;
  if (!options.dry_run) destination.emplace(output);
  TraceResult result = run_trace(options);
  TraceReport report{.program = std::move(result.program), .exact = std::move(result.exact)};
  report.calls_seen = std::move(result.calls_seen);
  if (destination) report.output = destination->write(report.program);
  return report;
}

PruneFileReport prune_file(const fs::path& input, const fs::path& output, const PruneOptions& options,
                           const std::vector<PortChange>& ports) {
  TraceOutput destination{output};
  Input trace = read_trace(input, "prune");
  const Progress progress{"pruning"};
  const Program program = name_ports(std::move(trace.file.program), ports);
  PruneResult result =
      prune(program, {split_names(program, options.keep), split_names(program, options.drop)});
  return {.input = {trace.path, trace.file.sizes.total_bytes},
          .output = destination.write(result.program),
          .changes = std::move(result.report)};
}

ExportReport export_file(const fs::path& input, const fs::path& model, const ExportOptions& options) {
  const fs::path target = follow_links(model);
  for (const fs::path& path : {model, cases_path(target)}) {
    require_not_input(path, input);
    require_writable(path);
  }
  // Whether these are written or removed depends on the trace.
  require_not_input(initial_values_path(target), input);
  require_not_input(data_path(target), input);
  std::optional<TritonFolder> triton;
  if (!options.triton.repository.empty()) triton.emplace(options.triton, model);
  if (triton && !options.description.empty()) triton->require_outside(options.description);

  const auto compile = [](const std::string& source, uint32_t architecture) {
    constexpr uint32_t kOldestArchitecture = 75;
    const Nvrtc nvrtc{require_nvrtc()};
    const Bytes ptx = nvrtc.compile_to_ptx(source, kOldestArchitecture);
    return Module{.cubin = Blob{nvrtc.compile(source, architecture)},
                  .ptx = Blob::copy_of(bytes_of(lower_ptx_version(text_of(ptx), kOldestDriver)))};
  };
  PassNames disabled = options.disabled;
  if (options.model.ptx_only) disabled.insert("specialise");  // the copies are machine code
  std::vector<PassReport> passes;
  Program program =
      run_export_passes(read_trace(input, "export-onnx").file.program, compile, disabled, &passes);
  if (options.model.ptx_only) program = keep_only_ptx(std::move(program));
  std::optional<DescribedExport> described;
  if (!options.description.empty()) described.emplace(program, options.description, model, input);
  if (triton) triton->describe(program);
  const Progress progress{"writing the model"};
  FileSet set;
  const StagedModel staged = stage_model(program, hash_program(program), model, options.model, set);
  std::optional<DescriptionReport> yaml;
  if (described) yaml = described->stage(staged, options.model, set);
  const fs::path triton_model = triton ? triton->stage(program, staged, set) : fs::path{};
  set.commit();
  const WrittenModel& written = staged.files;
  ExportReport report{std::move(program), written.model_hash, saved(written.model), saved(written.cases)};
  report.passes = std::move(passes);
  report.description = std::move(yaml);
  if (triton) report.triton_model = triton_model;
  if (written.external_data) report.external_data = saved(*written.external_data);
  if (written.initial_values) report.initial_values = saved(*written.initial_values);
  return report;
}

InspectReport inspect_file(const fs::path& input) {
  Input opened = read_input(input);
  verify_blobs(opened.file.program);
  return {opened.path, std::move(opened.file)};
}

}  // namespace leapp
