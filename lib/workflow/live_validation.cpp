#include "workflow/live_validation.h"

#include <leapp/marker.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "base/folder_remover.h"
#include "base/log.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "tap/channel.h"
#include "validate/saved_case.h"
#include "validate/static_checks.h"
#include "workflow/input.h"
#include "workflow/installation.h"
#include "workflow/output.h"
#include "workflow/python_startup.h"
#include "workflow/running.h"
#include "workflow/trace_process.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// Calls pile up meanwhile, so the GPU switches between the two processes less often than once in each call.
constexpr std::chrono::milliseconds kIdleInterval{5};

/// How long an interruption waits for the model to finish its current call.
constexpr std::chrono::seconds kInterruptionGrace{2};

/// The checks of `validate`, apart from those of the recorded cases.
std::vector<StaticCheck> check_file(const Input& input, std::optional<uint32_t> architecture) {
  const std::optional<StaticCheck> onnx = check_onnx(input);
  std::vector<StaticCheck> checks = check_statically(input.file.program, architecture);
  std::erase_if(checks,
                [](const StaticCheck& check) { return check.name == "cases" || check.name == "edges"; });
  if (onnx) checks.insert(checks.begin(), *onnx);
  return checks;
}

/// Returns where a call that differs is to be saved. Only an earlier saved case may be replaced there.
fs::path choose_case_path(const LiveRequest& request, const Input& input) {
  fs::path path = request.save_case;
  if (path.empty()) {
    const fs::path file = input.path.value_or("leapp");
    path = (input.file.kind == FileKind::kModel ? model_stem(file) : file.stem().string()) +
           ".failed.safetensors";
  } else {
    require_writable(path);
  }
  if (input.path) require_distinct(path, cases_path(*input.path));
  for (const RegionModel& model : input.file.models) require_distinct(path, cases_path(model.path));
  std::error_code unknown;
  if (!fs::exists(path, unknown) || fs::is_empty(path, unknown) || holds_saved_case(path)) return path;
  throw Error{{.summary = formatted("will not replace '{}' with a case", path.string()),
               .cause = "it is not a case that `leapp validate` saved, and may belong to a model",
               .remedy = "give --save-case another path"}};
}

std::map<std::string, std::string> environment_for(const fs::path& channel) {
  if (!fs::exists(tap_path())) {
    throw Error{{.summary = "cannot run the model beside a program",
                 .cause = formatted("'{}' is missing", tap_path().string()),
                 .remedy = "build or install leapp again"}};
  }
  const char* python_path = std::getenv("PYTHONPATH");
  const std::string inherited =
      python_path != nullptr && *python_path != '\0' ? formatted(":{}", python_path) : "";
  return {{LEAPP_RECORDER_VARIABLE, tap_path()},
          {tap::kChannelVariable, channel},
          {"PYTHONPATH", python_folder().string() + inherited}};
}

tap::Settings settings_for(const LiveRequest& request, const Program& program) {
  tap::Settings settings{.skip = request.skip, .calls = request.calls.value_or(0)};
  for (const Region& region : program.regions) settings.regions.push_back(region.name);
  return settings;
}

/// One run of the program. The calling thread supervises the program, and another thread checks its calls.
class LiveRun {
 public:
  LiveRun(const LiveRequest& request, const Program& program, LiveChecker& checker,
          const TemporaryFolder& folder)
      : request_(request),
        checker_(checker),
        folder_(folder),
        is_script_(program.regions.front().script_configs.has_value()),
        receiver_(channel_path(), settings_for(request, program)) {}

  /// Sets the report's regions, difference and problem.
  void run(LiveReport& report) {
    TracedProcess process{.command = request_.command,
                          .environment = environment_for(channel_path()),
                          .stop_flag = stop_path()};
    if (is_script_) replace_nvidia_leapp(folder_.path(), process.environment);
    log(LogLevel::kInfo, "running the model beside " + joined(request_.command, " "));
    std::future<void> checking = std::async(std::launch::async, [this] { check_calls(); });
    std::optional<ChildResult> result;
    std::optional<Problem> unfinished;
    try {
      result = run_traced(process);
    } catch (...) {
      unfinished = current_problem();
      abandoned_ = true;
    }
    program_has_ended_ = true;
    // From here on a signal ends this process at once. The mapping of the channel outlives its file.
    std::error_code ignored;
    fs::remove_all(folder_.path(), ignored);
    if (unfinished && checking.wait_for(kInterruptionGrace) == std::future_status::timeout) {
      // A kernel of the model does not end, and neither will its thread. The signal's usual handler exits.
      std::raise(SIGTERM);
    }
    checking.get();
    report.regions = checker_.summary();
    report.difference = difference_;
    if (receiver_.had_other_process())
      log(LogLevel::kWarning, "several processes made calls, and only the first to begin one was checked");
    if (difference_) {
      report.problem = difference_->problem;
    } else if (unfinished) {
      report.problem = reworded(*unfinished, report);
    } else if (!is_complete_) {
      report.problem = failure_ ? failure_ : problem_at_end(result, report);
    }
  }

 private:
  fs::path channel_path() const { return folder_.path() / "channel"; }
  fs::path stop_path() const { return folder_.path() / "stop"; }

  /// Returns false if no more calls are to be checked.
  bool handle(const tap::Message& message) {
    switch (message.kind) {
      case tap::Message::Kind::kCall: difference_ = checker_.check(message); return !difference_;
      case tap::Message::Kind::kDrop: checker_.drop(message.region); return true;
      case tap::Message::Kind::kComplete: is_complete_ = true; return false;
      case tap::Message::Kind::kFailure: break;
    }
    throw Error{message.problem};
  }

  void check_calls() {
    try {
      while (!abandoned_) {
        // This is read first, so that a call which the program sends just before it ends is not missed.
        const bool was_last_chance = program_has_ended_;
        if (const std::optional<tap::Message> message = receiver_.receive()) {
          if (!handle(*message)) break;
        } else if (was_last_chance) {
          return;
        } else {
          std::this_thread::sleep_for(kIdleInterval);
        }
      }
    } catch (...) {
      failure_ = current_problem();
    }
    // After the last call that was asked for, the program stays in its marker. Otherwise it is released, so
    // that it can act on SIGTERM. The flag is a link because a link needs no room on the disk.
    if (!is_complete_) receiver_.close();
    std::error_code ignored;
    fs::create_symlink(".", stop_path(), ignored);
  }

  static Problem reworded(Problem problem, const LiveReport& report) {
    if (problem.code != ExitCode::kInterrupted) return problem;
    problem.summary = "interrupted";
    problem.cause += formatted(" after {} had been checked", counted(report.calls(), "call"));
    problem.remedy = "run the command again; --calls N ends a program that does not end by itself";
    return problem;
  }

  std::optional<Problem> problem_at_end(const std::optional<ChildResult>& result,
                                        const LiveReport& report) const {
    if (result && !result->succeeded()) {
      return Problem{.code = ExitCode::kProgramFailed,
                     .summary = "the program failed",
                     .cause = formatted("'{}' {} after {} had been checked", request_.command.front(),
                                        result->ending(), counted(report.calls(), "call")),
                     .remedy = "see its own messages above, and check that it runs without leapp"};
    }
    for (const LiveRegion& region : report.regions) {
      if (region.calls == 0) return never_called(region);
      if (region.calls < request_.calls.value_or(0)) {
        log(LogLevel::kWarning,
            formatted("the program ended after {} of '{}', which is fewer than --calls asks for",
                      counted(region.calls, "call"), region.name));
      }
    }
    return std::nullopt;
  }

  Problem never_called(const LiveRegion& region) const {
    std::string cause = formatted("it ended without completing a call of '{}'", region.name);
    if (request_.skip != 0) cause += formatted(" beyond the {} that --skip passes over", request_.skip);
    if (const std::string other = receiver_.other_region(); !other.empty())
      cause += formatted("; it called '{}', which the model lacks", other);
    return {.summary = "the program does not match the model",
            .cause = std::move(cause),
            .remedy =
                "run the program that the model was traced from; it must mark its calls and ports, and "
                "inherit leapp's environment"};
  }

  const LiveRequest& request_;
  LiveChecker& checker_;
  const TemporaryFolder& folder_;
  bool is_script_;  ///< The model was traced with --nvidia-leapp.
  tap::Receiver receiver_;
  std::atomic<bool> program_has_ended_ = false;
  std::atomic<bool> abandoned_ = false;

  // The checking thread writes these, and they are read after it has ended.
  bool is_complete_ = false;
  std::optional<LiveDifference> difference_;
  std::optional<Problem> failure_;
};

void warn_of_loaded_state(const LiveReport& report) {
  for (const LiveRegion& region : report.regions) {
    for (const LivePort& port : region.ports) {
      if (port.loaded_at_start) {
        log(LogLevel::kWarning,
            formatted("the program did not start '{}' from the model's initial value, so the "
                      "program's value was loaded",
                      port.name));
      }
      if (port.resets > 1 && port.resets + 1 == region.calls) {
        log(LogLevel::kWarning,
            formatted("the program changed '{}' before every call, which the model does not "
                      "do by itself",
                      port.name));
      }
    }
  }
}

/// A deployed pipeline runs every region in each step, which the check of single calls does not show.
void warn_of_uneven_steps(const Program& program, const LiveReport& report) {
  for (const Edge& edge : program.edges) {
    const LiveRegion& from = report.regions.at(index_of(edge.from.region));
    const LiveRegion& to = report.regions.at(index_of(edge.to.region));
    // The program may have ended in the middle of a step, and a dropped call cuts its step short.
    const uint64_t allowed = 1 + from.dropped_calls + to.dropped_calls;
    if (std::max(from.calls, to.calls) - std::min(from.calls, to.calls) <= allowed) continue;
    log(LogLevel::kWarning,
        formatted(
            "the program made {} of '{}' and {} of '{}', but the model runs each of them once in every step",
            counted(from.calls, "call"), from.name, to.calls, to.name));
    return;
  }
}

}  // namespace

LiveReport validate_live(const LiveRequest& request) {
  const Input input = read_input(request.path);
  const fs::path case_path = choose_case_path(request, input);
  LiveReport report{.file = {input.path, input.file.kind}, .command = request.command};
  Validation& validation = report.file.validation;
  validation.tolerance = request.options.tolerance;
  validation.checks = check_file(input, request.architecture);
  report.problem = validation.problem();
  if (report.problem) return report;

  // The remover is forked, and so must exist before CUDA starts its threads.
  const TemporaryFolder folder;
  const FolderRemover remover{folder.path()};

  // The model is loaded first, so that the program is not started if nothing can be checked.
  LiveChecker checker{input.file.program, request.options};
  validation.device = checker.device();
  LiveRun{request, input.file.program, checker, folder}.run(report);
  warn_of_loaded_state(report);
  warn_of_uneven_steps(input.file.program, report);
  if (!report.difference) return report;
  try {
    const RegionId region = checker.region_named(report.difference->call.region);
    write_saved_case(case_path, input.file, region, checker.latest_case(region));
    report.saved_case = case_path;
  } catch (const Error& error) {
    log(LogLevel::kWarning, formatted("the call was not saved: {}: {}; choose a path with --save-case",
                                      error.problem().summary, error.problem().cause));
  }
  return report;
}

}  // namespace leapp
