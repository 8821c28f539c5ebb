#include "recover/watch.h"

#include <algorithm>

#include "base/text.h"
#include "journal/watch.h"
#include "program/names.h"
#include "recover/variation.h"
#include "recover/watch_host_ports.h"
#include "recover/watch_outside.h"
#include "recover/watch_writes.h"

namespace leapp::recover {
namespace {

constexpr const char* kBranchRemedy =
    "make every call do the same GPU work: replace branches on data or on a counter with `where`, keep "
    "shapes fixed, or move the varying part out of the region";

constexpr const char* kUndeclaredRemedy = "mark it as an input, or as state if the region updates it too";
constexpr const char* kLoggingRemedy = "if that work is only logging, put it under `annotate.logging()`";

/// What the counterpart in a watched call was given, for a step that is given values.
using Repetition = StepUsage::WatchedParameters;

/// Whether all that set up an allocation is a copy of the whole of one of `sources`.
bool is_clone(const WatchedCall& call, AllocationId id, const Allocations& sources) {
  bool cloned = false;
  for (const WatchedStep& step : call.setup) {
    const WatchedPointer* target = pointer_at(step.places, 1);
    const bool writes = target != nullptr && target->owner == id;
    if (!writes && std::ranges::count(step.stored, id, &WatchedPointer::owner) == 0) continue;
    cloned = writes && step.kind == WatchedKind::kCopy && sources.contains(step.places.front().owner) &&
             step.dense_bytes == target->owner_bytes;
    if (!cloned) break;
  }
  return cloned;
}

class WatchJudge {
 public:
  WatchJudge(Capture& capture, const journal::RegionWatch& watch)
      : capture_(capture),
        aligned_(capture.aligned),
        captured_(aligned_.captured()),
        watch_(watch),
        assumptions_(capture),
        host_links_(find_host_links(capture)),
        repetitions_(captured_.steps.size()) {}

  /// Throws a refusal for the first call that a model would not follow.
  void judge_calls() {
    for (const journal::WatchedCallSource& source : watch_.calls) {
      const WatchedCall call = source();
      if (call.number <= aligned_.calls()[aligned_.first_steady].number) continue;
      const std::optional<RolledCall> rolled = roll_watched_call(aligned_.journal, aligned_.region, call);
      if (!rolled) {
        judge(call, RolledCall{});
      } else if (!rolled->unrecorded) {
        judge(rolled->call, *rolled);
      } else if (is_first("unrecorded")) {
        capture_.risk(
            formatted("call {} goes a way that no kept call went after {}, and the model fails such a call",
                      call.number, *rolled->unrecorded),
            "keep that call too, with --calls or --skip");
      }
    }
    // A stale pointer comes and goes, so only a difference that the last call still has is worth a warning.
    if (doubts_.empty()) return;
    const auto& [step_and_what, since] = *doubts_.begin();
    capture_.risk(
        formatted("from call {} on, it seems that {} {}, and the model will not, though leapp cannot tell "
                  "whether the kernel uses that pointer",
                  since, aligned_.describe(step_and_what.first), step_and_what.second),
        "if the host chooses that tensor, mark it as an input");
  }

  void add_parameters() {
    for (size_t step = 0; step < repetitions_.size(); ++step) {
      if (repetitions_[step].empty()) continue;
      StepUsage& usage = capture_.usage.steps[step];
      const Bytes captured = value_bytes(captured_.steps[step]);
      const std::vector<bool> plain = plain_bytes(aligned_.journal, captured_.steps[step], usage);
      const auto differs = [&](const Bytes& other) {
        for (size_t at = 0; at < std::min(plain.size(), other.size()); ++at) {
          if (plain[at] && other[at] != captured[at]) return true;
        }
        return false;
      };
      const auto differs_in_kept = [&](size_t call) {
        return differs(value_bytes(*aligned_.counterparts[call][step]));
      };
      if (std::ranges::none_of(repetitions_[step],
                               [&](const Repetition& each) { return differs(each.parameters); }) &&
          std::ranges::none_of(aligned_.steady_calls(), differs_in_kept))
        continue;
      for (Repetition& each : repetitions_[step]) {
        if (each.parameters.size() == captured.size()) usage.watched.push_back(std::move(each));
      }
    }
  }

 private:
  /// A call after the kept ones may be no fault, but the start of something else, such as an evaluation.
  Error refuse(uint64_t call, std::string cause, std::string remedy) const {
    if (call > captured_.number) {
      remedy += formatted("; if call {} begins a phase that the model need not follow, pass `--watch {}`",
                          call, call - captured_.number - 1);
    }
    return aligned_.refuse(std::move(cause), std::move(remedy));
  }

  Error differing_operations(const WatchedCall& call, const std::string& what) const {
    return refuse(call.number, formatted("operations differ between calls: call {} {}", call.number, what),
                  kBranchRemedy);
  }

  Error changed_argument(uint64_t call, const ChangedArgument& change) const {
    return refuse(call,
                  formatted("a parameter changes between calls: in call {}, {} {}, unlike in call {}", call,
                            aligned_.describe(change.step), change.what, captured_.number),
                  change.remedy);
  }

  std::optional<WatchedCounterparts> align(const ExpectedSteps& expected, const WatchedCall& call) const {
    const auto first_failure = [&](const WatchedCounterparts& counterparts) -> std::optional<size_t> {
      if (const auto change = compare_arguments(capture_, assumptions_, call, counterparts).change)
        return change->step;
      if (find_extra_work(capture_, assumptions_, call, counterparts).harmful != nullptr) return SIZE_MAX;
      return std::nullopt;
    };
    return align_watched_call(expected, call, first_failure);
  }

  /// `rolled` is empty unless `call` is its call.
  void judge(const WatchedCall& call, const RolledCall& rolled) {
    const ExpectedSteps expected{captured_, capture_.questions.marked, rolled.absent};
    const std::optional<WatchedCounterparts> counterparts = align(expected, call);
    const bool is_last = call.number >= std::max(watch_.count.last_call, captured_.number);
    if (!counterparts && is_last && is_cut_short(expected, call)) return;
    if (!call.unmodelled.empty())
      throw differing_operations(call, formatted("uses {}, which is not modelled", call.unmodelled.front()));
    if (!counterparts) throw differing_operations(call, describe_misalignment(expected, call));

    // Extra work explains a changed pointer better than the pointer does, so it is refused first.
    const ExtraWork extra = find_extra_work(capture_, assumptions_, call, *counterparts);
    judge_extra_work(call, extra);
    const ArgumentFindings arguments = compare_arguments(capture_, assumptions_, call, *counterparts);
    if (arguments.change) throw changed_argument(call.number, *arguments.change);
    for (const MovedPointer& move : arguments.moves) check_marching(call, move);
    keep_lasting_doubts(call, arguments.doubts);

    judge_rebindings(call, arguments.stand_ins);
    judge_host_ports(call, *counterparts);
    judge_outside_writes(call, find_outside_writes(capture_, assumptions_, addresses_of(call.before)),
                         "before");
    judge_outside_writes(call, find_changed_replacements(capture_, assumptions_, call, arguments.stand_ins),
                         "before");
    judge_outside_writes(call, find_outside_writes(capture_, assumptions_, extra.outside), "during");
    if (!call.out_of_turn_with.empty() && is_first("turn")) {
      capture_.risk(
          formatted(
              "call {} came out of turn with the region '{}', but a step of the model runs every region once",
              call.number, call.out_of_turn_with.front()),
          "call the regions in turn, or trace each by itself with --region");
    }
    for (size_t step = 0; step < counterparts->size(); ++step) {
      const WatchedStep* counterpart = (*counterparts)[step];
      if (counterpart == nullptr || !takes_values(captured_.steps[step], capture_.usage.steps[step]))
        continue;
      repetitions_[step].push_back({call.number, counterpart->bytes, counterpart->position});
      for (auto [trip, end] = rolled.other_trips.equal_range(counterpart - call.steps.data()); trip != end;
           ++trip)
        repetitions_[step].push_back({call.number, trip->second.bytes, trip->second.position});
    }
  }

  /// Each kind of warning is given once, for the first call that deserves it.
  bool is_first(const std::string& kind) { return warned_.insert(kind).second; }

  void judge_extra_work(const WatchedCall& call, const ExtraWork& extra) {
    if (extra.harmful != nullptr) {
      throw differing_operations(call, formatted("has {}, unlike call {}, and the region uses what that {}",
                                                 describe_step(*extra.harmful), captured_.number,
                                                 is_marker(*extra.harmful) ? "gives" : "writes"));
    }
    if (extra.doubtful != nullptr && is_first("doubtful")) {
      capture_.risk(
          formatted(
              "call {} has extra work, which the model leaves out, and {} may write a buffer of the region",
              call.number, describe_step(*extra.doubtful)),
          kLoggingRemedy);
    }
    if (extra.doubtful == nullptr && extra.harmless != nullptr && is_first("harmless")) {
      capture_.warn(formatted(
          "call {} has extra work that changes nothing the region uses, starting with {}. The model "
          "leaves it out, and whatever the host makes of it; {}",
          call.number, describe_step(*extra.harmless), kLoggingRemedy));
    }
  }

  /// A pool hands out other addresses in each call, which is harmless, but does not march through them.
  void check_marching(const WatchedCall& call, const MovedPointer& move) {
    constexpr size_t kEqualMovesNeeded = 3;
    const Pointer& pointer = move.reference->pointer;
    auto& [since, offsets] =
        offsets_.try_emplace(move.reference, call.number, std::vector{pointer.offset_bytes}).first->second;
    if (std::ranges::count(offsets, move.offset_bytes) != 0) return;
    offsets.push_back(move.offset_bytes);
    if (offsets.size() != kEqualMovesNeeded + 1) return;
    const int64_t stride = offsets[1] - offsets[0];
    if (std::ranges::adjacent_find(offsets, [&](int64_t a, int64_t b) { return b - a != stride; }) !=
        offsets.end())
      return;
    throw changed_argument(since, {move.step,
                                   formatted("starts to move through {}, {} B at a time",
                                             describe(capture_.buffer_of(pointer.owner)), stride),
                                   kMovingPointerRemedy});
  }

  void keep_lasting_doubts(const WatchedCall& call, const std::vector<ChangedArgument>& doubts) {
    const auto earlier = std::exchange(doubts_, {});
    for (const ChangedArgument& doubt : doubts) {
      const std::pair key{doubt.step, doubt.what};
      doubts_[key] = earlier.contains(key) ? earlier.at(key) : call.number;
    }
  }

  /// The allocations that stood for a buffer in the call before `call`. Empty if that is not known.
  Allocations previous_stand_ins(const WatchedCall& call, AllocationId id) const {
    if (call.follows_drop) return {};
    for (const size_t kept : aligned_.steady_calls()) {
      const std::optional<AllocationId> allocation = capture_.usage.buffers.at(id).in_call[kept];
      if (aligned_.calls()[kept].number + 1 == call.number && allocation) return {*allocation};
    }
    const auto& [number, stand_ins] = latest_;
    return number + 1 == call.number && stand_ins.contains(id) ? stand_ins.at(id) : Allocations{};
  }

  void judge_passed_on(const WatchedCall& call, const StandIns& stand_ins, AllocationId id,
                       const Allocations& expected) {
    if (expected.empty() || !stand_ins.contains(id)) return;
    const Allocations& found = stand_ins.at(id);
    if (intersect(found, expected) || is_clone(call, *found.begin(), expected)) return;
    const std::string cause = formatted(
        "undeclared state is not passed on: in call {}, {} is not the tensor that call {} left for it",
        call.number, describe(capture_.buffer_of(id)), call.number - 1);
    const std::string remedy =
        "declare it with `leapp_state` or `state_tensors` if the host resets it, and choose its next value "
        "on the GPU with `where` if the host stops updating it";
    if (const std::optional<size_t> reader = capture_.usage.buffers.at(id).first_read_of_old_bytes)
      throw refuse(call.number, formatted("{}, and {} reads it", cause, aligned_.describe(*reader)), remedy);
    if (is_first("rebound")) capture_.risk(cause, remedy);
  }

  /// The model ends every call by passing each rebound buffer its source, and by exchanging each alternating
  /// pair.
  void judge_rebindings(const WatchedCall& call, const StandIns& stand_ins) {
    for (const auto& [id, source] : assumptions_.rebound)
      judge_passed_on(call, stand_ins, id, previous_stand_ins(call, source));
    for (const auto& [id, partner] : assumptions_.alternating)
      judge_passed_on(call, stand_ins, id, {(call.number - captured_.number) % 2 == 0 ? id : partner});
    latest_ = {call.number, {}};
    for (const auto& [id, source] : assumptions_.rebound) {
      if (stand_ins.contains(source)) latest_.second[source] = stand_ins.at(source);
    }
  }

  void judge_host_ports(const WatchedCall& call, const WatchedCounterparts& counterparts) {
    for (const HostLink& link : host_links_) {
      const journal::PortMarker& port = *captured_.steps[link.marker].marker;
      if (link.holds_in(counterparts) || !is_first("port " + port.name)) continue;
      capture_.risk(
          formatted(
              "in call {}, {} does not use the host memory of port '{}' as it does in call {}, and the model "
              "leaves out whatever the host does between the two",
              call.number, aligned_.describe(link.transfer), port.name, captured_.number),
          "do that work on the GPU, or mark the device tensor as the port");
    }
  }

  /// `when` is "before" or "during".
  void judge_outside_writes(const WatchedCall& call, const std::vector<OutsideWrite>& writes,
                            const char* when) {
    for (const OutsideWrite& write : writes) {
      const std::string what =
          formatted("{} {} call {}, {}", describe(capture_.buffer_of(write.buffer)), when, call.number,
                    write.step != nullptr ? "with " + describe_step(*write.step)
                                          : "by putting a tensor with unknown bytes in its place");
      const std::optional<size_t> reader = capture_.usage.buffers.at(write.buffer).first_read_of_old_bytes;
      const bool changed = write.effect == OutsideEffect::kOtherBytes;
      if (changed && reader) {
        throw refuse(call.number,
                     formatted("undeclared input: other code changed {}, and {} reads it", what,
                               aligned_.describe(*reader)),
                     kUndeclaredRemedy);
      }
      if (write.effect != OutsideEffect::kSameBytes) {
        const char* verb = changed ? "changed" : "may write";
        if (is_first(verb))
          capture_.risk(formatted("other code {} {}, and the model will not", verb, what), kUndeclaredRemedy);
      } else if (is_first("same bytes")) {
        capture_.warn(
            formatted("other code writes {}, so far without changing it, and the model will not; mark it "
                      "as an input or as state if it can change",
                      what));
      }
    }
  }

  Capture& capture_;
  const AlignedCalls& aligned_;
  const Call& captured_;
  const journal::RegionWatch& watch_;
  Assumptions assumptions_;
  std::vector<HostLink> host_links_;
  /// The number of the call that was judged last, and its stand-ins for the sources of rebound buffers.
  std::pair<uint64_t, StandIns> latest_;
  std::vector<std::vector<Repetition>> repetitions_;  ///< By step of the captured call.
  std::set<std::string> warned_;

  /// By step and difference, the call since which every call has shown it.
  std::map<std::pair<size_t, std::string>, uint64_t> doubts_;

  /// For each pointer that has moved, the call in which it first did, and its distinct offsets in order.
  std::map<const BufferReference*, std::pair<uint64_t, std::vector<int64_t>>> offsets_;
};

}  // namespace

std::optional<Problem> compare_watched_calls(Capture& capture) {
  const auto& watches = capture.aligned.journal.watches;
  const auto watch = watches.find(capture.aligned.region.name);
  if (watch == watches.end()) return std::nullopt;
  WatchJudge judge{capture, watch->second};
  try {
    judge.judge_calls();
  } catch (const Error& refusal) {
    return refusal.problem();
  }
  judge.add_parameters();
  return std::nullopt;
}

}  // namespace leapp::recover
