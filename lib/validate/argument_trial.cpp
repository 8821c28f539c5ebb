#include "validate/argument_trial.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/log.h"
#include "program/actions.h"
#include "program/traversal.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/preforked_process.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

/// A byte that varies by chance passes this many rounds of `moves_a_steady_byte` once in 10^12 at most.
constexpr int kRounds = 20;

/// Bounds the memory that is spent on the bytes which differ in a large buffer.
constexpr size_t kMostCandidates = size_t{1} << 24;

/// Launches that differ only in their buffers use the same bytes of their parameters, so only a few are
/// tried.
constexpr int kMostAlike = 4;

/// What the child process leaves for its parent.
struct TrialProgress {
  std::optional<size_t> launch;  ///< set while that launch runs with other values, and kept if they matter
  bool traced_inputs_done = false;
  bool some_never_ran = false;
};

/// The launch with each word set to its value at `index` in one of its lists. A shorter list starts again.
DriverLaunch with_values(DriverLaunch launch, const ChangingLaunch& changing,
                         std::vector<uint32_t> ChangingWord::* list, size_t index) {
  for (const ChangingWord& word : changing.words) {
    const std::vector<uint32_t>& values = word.*list;
    const size_t size_bytes = std::min(sizeof(uint32_t), launch.parameters.size() - word.offset);
    std::memcpy(&launch.parameters[word.offset], &values[index % values.size()], size_bytes);
  }
  return launch;
}

class ArgumentTrial {
 public:
  ArgumentTrial(const Program& program, std::span<const ChangingLaunch> launches, int device,
                TrialProgress& progress)
      : program_(program),
        region_(program.regions.front()),
        launches_(launches),
        progress_(progress),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = device})) {
    std::map<Digest, int> alike;
    for (size_t index = 0; index < launches.size(); ++index)
      by_number_.emplace(launches[index].operation, index);
    for (const Operation* operation : all_operations(region_.call)) {
      const auto found = by_number_.find(operation->number);
      if (found != by_number_.end() &&
          ++alike[digest_of_arguments(*operation, launches[found->second])] > kMostAlike)
        by_number_.erase(found);
    }
  }

  /// It stops at the first launch whose words matter.
  void run(bool far) {
    HangAlarm alarm;
    for (size_t index = 0; index + 1 < region_.cases.size(); ++index) {
      load_state(session_, region_.cases[index]);
      run_stepwise(session_, region_.cases[index], [&](const Operation& each) { return issue(each), true; });
    }
    const auto try_call = [&](const Case& inputs, const Case& state) {
      load_state(session_, state);
      run_stepwise(session_, inputs, [&](const Operation& each) { return !words_matter(each); });
      return progress_.launch.has_value();
    };
    // A launch in a loop or a branch may run in only some of the cases.
    for (const Case& each : region_.cases | std::views::reverse) {
      if (try_call(each, each)) return;
      if (reached_.size() == by_number_.size()) break;
    }
    progress_.traced_inputs_done = true;
    progress_.some_never_ran = reached_.size() < by_number_.size();
    for (const InputSet& set : far ? far_inputs(region_) : std::vector<InputSet>{}) {
      alarm.restart();
      if (try_call(set.calls.back(), region_.cases.back())) return;
    }
  }

 private:
  /// Of the kernel, the places of the changing words, and all other parameters but the pointers.
  static Digest digest_of_arguments(const Operation& operation, const ChangingLaunch& changing) {
    Hasher hasher;
    for_each_operand<KernelId>(operation.action,
                               [&](KernelId id) { hasher.add(std::as_bytes(std::span{&id, 1})); });
    for_each_operand<Bytes>(operation.action, [&](Bytes parameters) {
      for (const ChangingWord& word : changing.words) {
        const size_t size_bytes = std::min(sizeof(uint32_t), parameters.size() - word.offset);
        std::memset(&parameters[word.offset], 0xFF, size_bytes);
      }
      hasher.add(parameters);
    });
    return hasher.digest();
  }

  void issue(const Operation& operation) { session_.issue(operation, session_.stream()); }

  /// Runs a launch from the contents that its buffers had before the operation.
  void rerun(const DriverLaunch& launch) {
    before_.restore();
    session_.issue(launch, session_.stream());
  }

  /// Issues the operation. If the result is false, its buffers hold what its own arguments gave.
  bool words_matter(const Operation& operation) {
    const auto found = by_number_.find(operation.number);
    if (found == by_number_.end()) return issue(operation), false;
    reached_.insert(operation.number);
    const ChangingLaunch& changing = launches_[found->second];
    const DriverLaunch& own = session_.launch_of(operation);
    before_.take(operation.writes);
    issue(operation);
    after_.take(operation.writes);
    rerun(own);
    const bool varies = !after_.changed().empty();
    // Nothing is known about a vendor's parameters. Real values settle the matter if its result is steady.
    const bool vendor = program_.modules[traits_of(program_, operation.action).kernel->module].vendor;

    progress_.launch = found->second;
    for (const auto list : {&ChangingWord::real_values, &ChangingWord::extreme_values}) {
      if (list == &ChangingWord::extreme_values && vendor && !varies) break;
      size_t count = 0;
      for (const ChangingWord& word : changing.words) count = std::max(count, (word.*list).size());
      // Each value takes many runs if the launch varies, so only the real value that is furthest off is
      // tried.
      for (size_t index = varies && list == &ChangingWord::real_values ? count - 1 : 0; index < count;
           ++index) {
        const DriverLaunch other = with_values(own, changing, list, index);
        rerun(other);
        for (const BufferId buffer : after_.changed()) {
          if (moves_a_steady_byte(buffer, own, other)) return true;
        }
      }
    }
    progress_.launch.reset();
    after_.restore();
    return false;
  }

  /// Whether some byte of the buffer has one value in every run of `own`, and never has it in a run of
  /// `other`.
  bool moves_a_steady_byte(BufferId buffer, const DriverLaunch& own, const DriverLaunch& other) {
    const auto result_of = [&](const DriverLaunch& launch) {
      rerun(launch);
      return session_.read_buffer(buffer, session_.stream());
    };
    const Bytes usual = result_of(own);
    const Bytes moved = result_of(other);
    std::vector<size_t> candidates;
    for (size_t at = 0; at < usual.size() && candidates.size() < kMostCandidates; ++at) {
      if (moved[at] != usual[at]) candidates.push_back(at);
    }
    for (int round = 0; round < kRounds; ++round) {
      if (candidates.empty()) return false;
      const Bytes with_own = result_of(own);
      const Bytes with_other = result_of(other);
      std::erase_if(candidates,
                    [&](size_t at) { return with_own[at] != usual[at] || with_other[at] == usual[at]; });
    }
    return !candidates.empty();
  }

  const Program& program_;
  const Region& region_;
  std::span<const ChangingLaunch> launches_;
  TrialProgress& progress_;
  std::map<uint32_t, size_t> by_number_;  ///< the position in `launches_` of each launch to try
  std::set<uint32_t> reached_;            ///< those that have been tried
  Session session_;
  CurrentContext current_{session_.model().context()};
  Snapshot before_{session_};
  Snapshot after_{session_};
};

/// Returns the position of the first launch whose words matter, and fills in `undecided`.
std::optional<size_t> find_launch(const Program& program, std::span<const ChangingLaunch> launches,
                                  const ProofOptions& options, std::string& undecided) {
  const auto progress = make_shared_with_children<TrialProgress>();
  const auto work = [&] {
    ArgumentTrial{program, launches, options.device, *progress}.run(options.far_inputs);
  };
  if (const std::optional<Interruption> failure = run_experiment(program, work, options)) {
    log(LogLevel::kDebug, "the trial of changing parameters ended early: " + failure->reason);
    if (failure->out_of_time) progress->launch.reset();
    if (!progress->launch && !progress->traced_inputs_done) undecided = failure->reason;
  }
  if (!progress->launch && progress->some_never_ran) undecided = "no case runs the launch that has them";
  return progress->launch;
}

}  // namespace

ArgumentVerdict try_changing_words(const Program& program, std::span<const ChangingLaunch> launches,
                                   const ProofOptions& options) {
  ArgumentVerdict verdict;
  const std::optional<size_t> launch = find_launch(program, launches, options, verdict.undecided);
  if (!launch) return verdict;
  // All the launch's words were changed at once. Halving them finds one to name in the message.
  const ChangingLaunch& found = launches[*launch];
  std::span<const ChangingWord> words = found.words;
  for (std::string ignored; words.size() > 1;) {
    const std::span half = words.first(words.size() / 2);
    const ChangingLaunch part{found.operation, {half.begin(), half.end()}};
    words = find_launch(program, {&part, 1}, options, ignored) ? half : words.subspan(half.size());
  }
  verdict.used = {*launch, static_cast<size_t>(words.data() - found.words.data())};
  return verdict;
}

}  // namespace leapp
