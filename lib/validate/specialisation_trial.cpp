#include "validate/specialisation_trial.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "passes/specialise.h"
#include "passes/unused.h"
#include "program/traversal.h"
#include "runtime/modules.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/preforked_process.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "try a specialised kernel";

/// What the child processes leave for their parent, about one candidate.
struct Findings {
  uint64_t position = 0;  ///< of its cubin, in the file of them all
  uint64_t size_bytes = 0;
  bool compared = false;
  bool differs = false;
  bool timed = false;
  bool slower = false;
};

struct TrialProgress {
  std::array<Findings, kMostCopies> findings;
  size_t sets_begun = 0;
  std::optional<size_t> running;  ///< the candidate that is on the GPU
};

/// No compilation starts after some seconds, so a large program gets copies only of its commonest launches.
void compile_all(const std::vector<Candidate>& candidates, const Device& device, int file,
                 TrialProgress& progress) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{20};
  const Context context{device};
  std::atomic<size_t> next = 0;
  std::mutex writing;
  uint64_t position = 0;
  const auto work = [&] {
    const CurrentContext current{context};
    for (size_t index = next++; index < candidates.size() && std::chrono::steady_clock::now() < deadline;
         index = next++) {
      try {
        const Bytes cubin = compile_ptx({.ptx = Blob::copy_of(bytes_of(candidates[index].ptx))}, device);
        const std::scoped_lock lock{writing};
        write_all(file, cubin, "a temporary file");
        progress.findings.at(index) = {std::exchange(position, position + cubin.size()), cubin.size()};
      } catch (const Error& error) {
        log(LogLevel::kDebug, "a specialised kernel was not compiled: " + error.problem().cause);
      }
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() <
         std::min<size_t>(candidates.size(), std::max(std::thread::hardware_concurrency(), 1U)))
    threads.emplace_back(work);
}

class SpecialisationTrial {
 public:
  SpecialisationTrial(const Program& program, const std::vector<Candidate>& candidates, int device,
                      TrialProgress& progress)
      : candidates_(candidates),
        progress_(progress),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = device})) {
    std::multimap<KernelId, size_t> by_kernel;
    for (size_t index = 0; index < candidates.size(); ++index) {
      if (!candidates[index].copy.cubin.empty()) by_kernel.emplace(candidates[index].kernel, index);
    }
    for (const Operation* operation : all_operations(program.regions.front().call)) {
      const auto* launch = std::get_if<Launch>(&operation->action);
      if (launch == nullptr) continue;
      for (auto [entry, end] = by_kernel.equal_range(launch->kernel); entry != end; ++entry) {
        if (fits(candidates[entry->second].copy, *launch))
          copy_of_.emplace(operation->number, load(program, entry->second, *launch));
      }
    }
  }

  /// Runs the sets that no earlier process has begun. The first has the traced calls.
  void run(std::span<const InputSet> sets) {
    HangAlarm alarm;
    while (progress_.sets_begun < sets.size()) {
      const bool traced = progress_.sets_begun == 0;
      if (!traced) alarm.restart();
      session_.reset(session_.stream());
      for (const Case& call : sets[progress_.sets_begun++].calls) {
        if (traced) load_state(session_, call);
        runs_.clear();
        run_stepwise(session_, call,
                     [&](const Operation& operation) { return issue(operation, traced), true; });
      }
    }
  }

 private:
  size_t load(const Program& program, size_t index, const Launch& launch) {
    const Device& device = session_.model().context().device();
    if (!functions_.contains(index)) {
      modules_.push_back(load_module({.cubin = candidates_[index].copy.cubin}, program.target, device));
      functions_[index] = find_function(modules_.back().get(), program.kernels[launch.kernel].symbol);
    }
    allow_shape(functions_.at(index), launch.shape, device);
    return index;
  }

  /// The call goes on with the original's results.
  void issue(const Operation& operation, bool traced) {
    constexpr int kMostRunsInACall = 4;
    const auto index = copy_of_.find(operation.number);
    if (index == copy_of_.end() || progress_.findings.at(index->second).differs ||
        ++runs_[index->second] > kMostRunsInACall)
      return session_.issue(operation, session_.stream());
    Findings& findings = progress_.findings.at(index->second);
    const DriverLaunch& original = session_.launch_of(operation);
    DriverLaunch copy = original;
    copy.function = functions_.at(index->second);
    before_.take(operation.writes);
    session_.issue(original, session_.stream());
    after_.take(operation.writes);
    before_.restore();
    check(driver().cuStreamSynchronize(session_.stream()), kAction);
    progress_.running = index->second;
    session_.issue(copy, session_.stream());
    const bool same = after_.changed().empty();
    progress_.running.reset();
    findings.differs = !same && !(candidates_[index->second].same_by_construction && varies(original));
    findings.compared = true;
    if (traced && !std::exchange(findings.timed, true)) findings.slower = is_slower(copy, original);
    after_.restore();
  }

  bool varies(const DriverLaunch& original) {
    constexpr int kRuns = 8;
    for (int run = 0; run < kRuns; ++run) {
      before_.restore();
      session_.issue(original, session_.stream());
      if (!after_.changed().empty()) return true;
    }
    return false;
  }

  /// Other work on the GPU can only add to a time, so the least of a few counts.
  bool is_slower(const DriverLaunch& copy, const DriverLaunch& original) {
    constexpr int kRuns = 7;
    constexpr float kNoiseRatio = 1.03F;
    constexpr float kNoiseMs = 0.001F;
    float copy_ms = time_ms(copy);
    float original_ms = time_ms(original);
    for (int run = 1; run < kRuns; ++run) {
      copy_ms = std::min(copy_ms, time_ms(copy));
      original_ms = std::min(original_ms, time_ms(original));
    }
    return copy_ms > original_ms * kNoiseRatio + kNoiseMs;
  }

  float time_ms(const DriverLaunch& launch) {
    before_.restore();
    check(driver().cuEventRecord(start_.get(), session_.stream()), kAction);
    session_.issue(launch, session_.stream());
    check(driver().cuEventRecord(stop_.get(), session_.stream()), kAction);
    check(driver().cuEventSynchronize(stop_.get()), kAction);
    float elapsed_ms = 0;
    check(driver().cuEventElapsedTime(&elapsed_ms, start_.get(), stop_.get()), kAction);
    return elapsed_ms;
  }

  const std::vector<Candidate>& candidates_;
  TrialProgress& progress_;
  Session session_;
  CurrentContext current_{session_.model().context()};
  Snapshot before_{session_};
  Snapshot after_{session_};
  GpuEvent start_ = make_event(CU_EVENT_DEFAULT);
  GpuEvent stop_ = make_event(CU_EVENT_DEFAULT);
  std::vector<LoadedModule> modules_;
  std::map<size_t, CUfunction> functions_;  ///< these two by candidate
  std::map<size_t, int> runs_;
  std::map<uint32_t, size_t> copy_of_;  ///< by the number of the launch
};

/// Returns false if the traced calls could not be tried to their end.
bool try_region(const Program& program, const std::vector<Candidate>& candidates, const ProofOptions& options,
                TrialProgress& progress) {
  constexpr size_t kMostTracedCalls = 5;
  const Region& region = program.regions.front();
  const std::span traced = std::span{region.cases}.last(std::min(region.cases.size(), kMostTracedCalls));
  std::vector<InputSet> sets{{.calls = {traced.begin(), traced.end()}}};
  if (options.far_inputs) std::ranges::move(distinct_far_inputs(region), std::back_inserter(sets));
  const auto work = [&] { SpecialisationTrial{program, candidates, options.device, progress}.run(sets); };
  for (progress.sets_begun = 0; progress.sets_begun < sets.size();) {
    const size_t begun = progress.sets_begun;
    const std::optional<Interruption> failure = run_experiment(program, work, options);
    if (!failure) break;
    log(LogLevel::kDebug, "the trial of specialised kernels was interrupted: " + failure->reason);
    if (const std::optional<size_t> culprit = std::exchange(progress.running, std::nullopt)) {
      progress.findings.at(*culprit).differs = true;
      --progress.sets_begun;
    } else if (progress.sets_begun <= 1 || progress.sets_begun == begun) {
      return progress.sets_begun > 1;
    }
    if (failure->out_of_time) return progress.sets_begun > 1;
  }
  return true;
}

}  // namespace

SpecialisationVerdict add_specialisations(Program& program, const ProofOptions& options) {
  std::vector<Candidate> candidates = find_candidates(program);
  if (candidates.empty()) return {};
  const auto progress = make_shared_with_children<TrialProgress>();
  const Descriptor file = nameless_file();
  const auto compile = [&] {
    const Device device = find_device(options.device);
    if (device.architecture == program.target.architecture)
      compile_all(candidates, device, file.get(), *progress);
  };
  run_experiment({.regions = {Region{}}}, compile, options);
  const SharedBytes cubins = map_descriptor(file.get(), "a temporary file");
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Findings& findings = progress->findings.at(index);
    candidates[index].copy.cubin =
        Blob::copy_of(cubins.bytes.subspan(findings.position, findings.size_bytes));
  }
  for (const RegionId id : program.regions.ids()) {
    if (!try_region(RegionView{program, id}, candidates, options, *progress))
      return {.untried = candidates.size()};
  }
  SpecialisationVerdict verdict;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Findings& findings = progress->findings.at(index);
    Kernel& kernel = program.kernels[candidates[index].kernel];
    size_t& fate = findings.differs    ? verdict.differing
                   : findings.slower   ? verdict.slower
                   : findings.compared ? verdict.kept
                                       : verdict.untried;
    ++fate;
    if (&fate == &verdict.kept) {
      kernel.specialisations.push_back(std::move(candidates[index].copy));
    } else {
      log(LogLevel::kDebug, formatted("a specialised copy of {} {}", short_kernel_name(kernel.symbol),
                                      findings.differs  ? "gave other bits"
                                      : findings.slower ? "was slower"
                                                        : "was not tried"));
    }
  }
  return verdict;
}

}  // namespace leapp
