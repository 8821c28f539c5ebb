#include "workflow/trace_recording.h"

#include <leapp/marker.h>

#include "base/folder_remover.h"
#include "base/log.h"
#include "base/text.h"
#include "cuda/device.h"
#include "journal/settings.h"
#include "workflow/installation.h"
#include "workflow/python_startup.h"
#include "workflow/trace_process.h"
#include "workflow/trace_survey.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

using journal::cannot_record;

/// CUPTI takes one subscriber, and the profilers pass themselves on to child processes through these.
void require_no_profiler() {
  for (const char* name :
       {kInjectionVariable, "NV_COMPUTE_PROFILER_PERFWORKS_DIR", "NSYS_PROFILING_SESSION_ID"}) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    throw cannot_record(formatted("a tool such as nsys or ncu already holds it: {} is '{}'", name, value),
                        "record and profile in separate runs; `leapp profile` runs under either");
  }
}

/// An unmarked script never imports leapp_cuda, which turns CuPy's pool off, and whose markers write out what
/// Python has buffered before the program is ended.
void prepare_unmarked_python(const journal::Settings& settings,
                             std::map<std::string, std::string>& environment) {
  environment["PYTHONUNBUFFERED"] = "1";
  import_package_at_startup(settings.folder, environment);
}

std::map<std::string, std::string> environment_for(const journal::Settings& settings,
                                                   const TraceOptions& options) {
  if (!fs::exists(recorder_path())) {
    throw cannot_record(formatted("'{}' is missing", recorder_path().string()),
                        "build or install leapp again");
  }
  const char* python_path = std::getenv("PYTHONPATH");
  std::map<std::string, std::string> environment{
      {kInjectionVariable, recorder_path()},
      {"NVTX_INJECTION64_PATH", recorder_path()},
      {LEAPP_RECORDER_VARIABLE, recorder_path()},
      {journal::kSettingsVariable, encode(settings)},
      {"PYTHONPATH",
       python_folder().string() +
           (python_path != nullptr && *python_path != '\0' ? formatted(":{}", python_path) : "")}};
  // Without one, the recorder can still use a copy that the program brings, as PyTorch does.
  if (const std::optional<fs::path> cupti = find_cupti()) environment[journal::kCuptiVariable] = *cupti;
  if (!settings.pools_on) {
    environment.insert({{"PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
                        {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
                        {"LEAPP_POOLS", "off"}});
  }
  // Warp may build a module before a marked script imports leapp_cuda.
  if (settings.infers_ports() || options.portable) prepare_unmarked_python(settings, environment);
  if (options.portable) environment["LEAPP_PORTABLE"] = "1";
  if (options.nvidia_leapp) replace_nvidia_leapp(settings.folder, environment);
  return environment;
}

journal::Settings settings_for(const TraceOptions& options, const fs::path& folder) {
  constexpr uint64_t kDefaultWatchCalls = 200;
  constexpr uint64_t kDefaultWatchSeconds = 5;
  // A script for NVIDIA's LEAPP has to reach `compile_graph`, which gives its settings and then ends it.
  const bool wait = options.wait || options.nvidia_leapp;
  journal::Settings settings{options.skip, options.calls,          options.every, options.gpu_timeout_s,
                             wait,         options.keep_allocator, folder,        options.regions};
  // A dry run judges nothing, so watching would only delay it.
  settings.watch_calls = options.watch.value_or(options.dry_run ? 0 : wait ? UINT64_MAX : kDefaultWatchCalls);
  settings.watch_seconds = options.watch || wait ? 0 : kDefaultWatchSeconds;
  return settings;
}

/// Ends a watch that the recorder cannot end, because the program hangs, idles, or has gone on to other work.
/// A watch without a time limit is ended once no call has come for as long as --gpu-timeout allows.
class WatchTimer {
 public:
  explicit WatchTimer(const journal::Settings& settings) : settings_(&settings) {}

  void operator()() {
    // While calls still come, the recorder ends the watch itself, and between two calls.
    constexpr std::chrono::milliseconds kMargin{250};
    std::error_code ignored;
    if (!since_ && !fs::exists(settings_->watch_path(), ignored)) return;
    const auto now = std::chrono::steady_clock::now();
    const bool timed = settings_->watch_seconds != 0;
    // The recorder updates its count in the journal after each watched call.
    const fs::file_time_type written = fs::last_write_time(settings_->journal_path(), ignored);
    if (!since_ || (!timed && written != written_)) since_ = now;
    written_ = written;
    if (now - *since_ >
        std::chrono::seconds{timed ? settings_->watch_seconds : settings_->gpu_timeout_s} + kMargin)
      journal::create_flag(settings_->stop_path());
  }

 private:
  const journal::Settings* settings_;
  std::optional<std::chrono::steady_clock::time_point> since_;
  fs::file_time_type written_;
};

/// Only an interruption ends a program that never exits and has no region.
std::optional<ChildResult> run_or_advise(const TracedProcess& process, const journal::Settings& settings) {
  try {
    return run_traced(process);
  } catch (const Error& error) {
    Problem problem = error.problem();
    if (problem.code != ExitCode::kInterrupted || fs::exists(settings.journal_path())) throw;
    const std::string options = region_options(settings);
    if (!options.empty()) problem.remedy += ". No region had been found; choose what makes a call:" + options;
    throw Error{problem};
  }
}

Error program_failure(const TraceOptions& options, const journal::Settings& settings,
                      const ChildResult& result) {
  const bool may_need_pools = !settings.pools_on && fs::exists(settings.capture_path());
  return Error{
      {.code = ExitCode::kProgramFailed,
       .summary = "the traced program failed",
       .cause = formatted("'{}' {} before its last kept call", options.command.front(), result.ending()),
       .remedy =
           may_need_pools
               ? "see its own messages above; if PyTorch failed to capture a CUDA graph, that needs its "
                 "memory pool: add --keep-allocator"
               : "see its own messages above, and check that it runs without leapp"}};
}

}  // namespace

journal::Journal record_program(const TraceOptions& options) {
  check_selectors(options.regions);
  require_no_profiler();
  require_device(options.device);
  std::optional<AtomicFile> copy;
  if (!options.save_journal.empty()) copy.emplace(options.save_journal);
  const TemporaryFolder folder;
  const FolderRemover remover{folder.path()};
  const journal::Settings settings = settings_for(options, folder.path());

  log(LogLevel::kInfo, "recording " + joined(options.command, " "));
  const std::optional<ChildResult> result =
      run_or_advise({options.command, environment_for(settings, options), options.divert_output,
                     settings.stop_path(), WatchTimer{settings}, settings.watch_path()},
                    settings);
  if (fs::is_symlink(settings.write_error_path())) {
    throw Error{
        {.summary = formatted("cannot write the recording in '{}'", folder.path().parent_path().string()),
         .cause = fs::read_symlink(settings.write_error_path()).string(),
         .remedy = "set TMPDIR to a folder with room for the program's weights and code"}};
  }
  journal::Journal journal;
  // The mapping outlives the folder.
  const SharedBytes file =
      fs::exists(settings.journal_path()) ? map_file(settings.journal_path()) : SharedBytes{};
  if (file.bytes.size() > journal::kHeaderBytes) journal = journal::read_journal(file);
  if (copy && !file.bytes.empty()) {
    copy->write(file.bytes);
    copy->commit();
  }
  if (!result && journal.complete && !settings.wait) {
    log(LogLevel::kInfo,
        "stopped watching the program; --wait lets it finish, and finds regions that start later");
  }
  if (journal.watch_failure) log(LogLevel::kWarning, "watching ended early: " + *journal.watch_failure);
  if (result && !result->succeeded() && !journal.failure) {
    if (!journal.complete) throw program_failure(options, settings, *result);
    log(LogLevel::kWarning, formatted("the program {} after its last kept call", result->ending()));
  }
  require_regions_found(settings, journal);
  return journal;
}

}  // namespace leapp
