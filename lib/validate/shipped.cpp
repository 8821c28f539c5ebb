#include "validate/shipped.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "base/text.h"
#include "passes/clean_memory.h"
#include "passes/control_layout.h"
#include "passes/export_passes.h"
#include "passes/prune.h"
#include "program/names.h"
#include "program/traversal.h"
#include "tensor/filler.h"
#include "validate/cases.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/preforked_process.h"
#include "validate/spread.h"
#include "validate/tolerance.h"

namespace leapp {
namespace {

/// Each further way to prune costs a load, so a region with more outputs than this is tried only whole.
constexpr size_t kMostOutputsAlone = 4;

constexpr size_t kMostTracedCalls = 5;

/// How often at most both forms are run again after a difference, to see whether they vary by themselves.
constexpr size_t kRepeats = 8;

/// What the child process leaves for its parent.
struct ShippedProgress {
  std::array<char, 4096> difference{};
  std::array<char, 256> description{};  ///< of the set in `running`
  std::optional<size_t> running;        ///< the position of the set of inputs that is being replayed
  std::bitset<32> left_out;             ///< the sets that have ended an earlier process
  bool recording_has_run = false;
  bool exported_form_on_traced_inputs = false;  ///< a fault now is the exported form's own
};

template <size_t kSize>
void put(std::array<char, kSize>& text, const std::string& value) {
  text[value.copy(text.data(), kSize - 1)] = '\0';
}

/// The results of each call of a set, by port. A call that failed a guard has none.
using Results = std::vector<std::map<PortId, Bytes>>;

using Digests = std::vector<std::map<PortId, Digest>>;

Digests digests_of(const Results& results) {
  Digests digests(results.size());
  for (size_t call = 0; call < results.size(); ++call) {
    for (const auto& [port, value] : results[call]) digests[call][port] = digest_of(value);
  }
  return digests;
}

/// Whether each call of a pruned form has the whole form's results, in the ports that it has kept.
bool match(const Digests& whole, const Digests& pruned) {
  return std::ranges::equal(whole, pruned, [](const auto& all, const auto& kept) {
    return all.empty() == kept.empty() && std::ranges::all_of(kept, [&](const auto& entry) {
             return all.contains(entry.first) && all.at(entry.first) == entry.second;
           });
  });
}

/// One form of the region, loaded on the GPU.
class Form {
 public:
  Form(Program program, int device, const Schedule& schedule)
      : session_(std::make_shared<const Model>(std::move(program), LoadOptions{.device = device}), schedule) {
  }

  const Region& region() const { return session_.model().region(); }

  /// Runs the calls from the initial state. The buffers in `dirty` start each call with every bit set.
  Results run(const InputSet& set, bool traced, const std::set<BufferId>& dirty = {}) {
    session_.reset(session_.stream());
    CaseRunner runner{session_};
    Results results;
    for (const Case& call : set.calls) {
      std::map<PortId, Bytes>& values = results.emplace_back();
      if (traced) load_state(session_, call);
      for (const BufferId id : dirty) session_.clear_buffer(id, session_.stream(), kNotANumberByte);
      try {
        runner.run(call, dirty.empty() ? 0 : kNotANumberByte);
      } catch (const GuardFailure&) {
        continue;
      }
      for (const PortId id : region().ports.ids()) {
        if (!region().ports[id].pruned && region().ports[id].role != PortRole::kInput)
          values[id] = runner.value(id);
      }
    }
    return results;
  }

  /// The digest of each constant that calls can reach, by its number.
  std::map<uint32_t, Digest> hash_constants() {
    constexpr uint64_t kPieceBytes = uint64_t{8} << 20;
    constexpr std::string_view kAction = "read the constants";
    const CurrentContext current{session_.model().context()};
    const PinnedMemory piece = allocate_pinned(kPieceBytes);
    const std::set<BufferId> freed = used_only_at_load(region());
    std::map<uint32_t, Digest> digests;
    session_.wait();
    for (const BufferId id : region().buffers.ids()) {
      const Buffer& buffer = region().buffers[id];
      if (buffer.kind != BufferKind::kConstant || freed.contains(id)) continue;
      Hasher hasher;
      for (uint64_t at = 0; at < buffer.size_bytes; at += kPieceBytes) {
        const uint64_t size_bytes = std::min(kPieceBytes, buffer.size_bytes - at);
        check(driver().cuMemcpyDtoHAsync(piece.get(), session_.address_of_buffer(id) + at, size_bytes,
                                         session_.stream()),
              kAction);
        check(driver().cuStreamSynchronize(session_.stream()), kAction);
        hasher.add({piece.get(), size_bytes});
      }
      digests[buffer.number] = hasher.digest();
    }
    return digests;
  }

 private:
  Session session_;
};

/// The port's value in one call, or null if the call failed a guard.
const Bytes* value_of(const Results& results, size_t call, PortId port) {
  return results[call].contains(port) ? &results[call].at(port) : nullptr;
}

bool agree(const Port& port, const Bytes* expected, const Bytes* actual, const Tolerance& tolerance) {
  if (expected == nullptr || actual == nullptr) return expected == actual;
  return *expected == *actual ||
         compare_values(port, *expected, *actual, tolerance).verdict != Verdict::kFailed;
}

class ShippedCheck {
 public:
  ShippedCheck(const Program& program, bool far, int device, ShippedProgress& progress)
      : program_(program),
        region_(program.regions.front()),
        device_(device),
        progress_(progress),
        float_sums_(ports_with_float_sums(program, region_)) {
    const std::span traced = std::span{region_.cases}.first(std::min(region_.cases.size(), kMostTracedCalls));
    sets_.push_back({"that were traced", {traced.begin(), traced.end()}});
    if (far) std::ranges::move(distinct_far_inputs(region_), std::back_inserter(sets_));
  }

  /// Returns the first difference.
  std::optional<std::string> run() {
    progress_.recording_has_run = false;
    run_plain_recording();
    progress_.recording_has_run = true;
    std::vector<PruneOptions> prunings(1);
    const std::vector<PortId> outputs = ports_with_role(region_, PortRole::kOutput);
    if (outputs.size() > 1 && outputs.size() <= kMostOutputsAlone) {
      for (const PortId id : outputs) prunings.push_back({.keep = {region_.ports[id].name}});
    }
    for (const PruneOptions& pruning : prunings) {
      const std::optional<std::string> difference = check_pruned(pruning);
      if (!difference) continue;
      return pruning.keep.empty() ? *difference
                                  : formatted("pruned to '{}', {}", pruning.keep.front(), *difference);
    }
    return std::nullopt;
  }

 private:
  /// Only digests are kept, and the recording is unloaded, so that the GPU need hold only one form at a time.
  void run_plain_recording() {
    HangAlarm alarm;
    for (const InputSet& set : sets_) {
      if (!begin(set)) continue;
      expected_[&set] = digests_of(plain().run(set, is_traced(set)));
      alarm.restart();
    }
    progress_.running.reset();
    plain_.reset();
  }

  std::optional<std::string> check_pruned(const PruneOptions& pruning) {
    Program pruned = prune(program_, pruning).program;
    Form shipped{run_export_passes(std::move(pruned), {}), device_, {}};
    HangAlarm alarm;
    const bool whole = pruning.keep.empty();
    const std::map<uint32_t, Digest> constants =
        whole ? shipped.hash_constants() : std::map<uint32_t, Digest>{};
    for (const InputSet& set : sets_) {
      if (!begin(set)) continue;
      progress_.exported_form_on_traced_inputs = is_traced(set);
      const Results actual = shipped.run(set, is_traced(set));
      progress_.exported_form_on_traced_inputs = false;
      if (!match(expected_.at(&set), digests_of(actual))) {
        const Results expected = plain().run(set, is_traced(set));
        if (auto difference = compare_forms(set, shipped, expected, actual, alarm)) return difference;
      }
      alarm.restart();
    }
    progress_.running.reset();
    return whole ? find_written_constant(shipped, constants) : std::nullopt;
  }

  /// Tells the parent that the set is being replayed. Returns false if the set is to be left out.
  bool begin(const InputSet& set) {
    const auto position = static_cast<size_t>(&set - sets_.data());
    if (progress_.left_out[position]) return false;
    progress_.running = position;
    put(progress_.description, set.description);
    return true;
  }

  bool is_traced(const InputSet& set) const { return &set == sets_.data(); }

  Form& plain() {
    if (!plain_) plain_.emplace(program_, device_, kInOrder);
    return *plain_;
  }

  /// The plain recording at other addresses, with dirt between its buffers and in its new memory.
  Form& control() {
    if (!control_) control_.emplace(with_control_layout(program_), device_, kInOrder);
    return *control_;
  }

  std::optional<std::string> compare_forms(const InputSet& set, Form& shipped, const Results& expected,
                                           const Results& actual, HangAlarm& alarm) {
    std::vector<Results> plain_again{expected};
    std::vector<Results> shipped_again{actual};
    for (size_t call = 0; call < set.calls.size(); ++call) {
      for (const PortId id : shipped.region().ports.ids()) {
        const Port& port = shipped.region().ports[id];
        if (port.pruned || port.role == PortRole::kInput) continue;
        if (agree(port, value_of(expected, call, id), value_of(actual, call, id), {.exact = true})) continue;
        // A further run can only excuse a difference, so runs are added until one does.
        while (const auto difference = judge(id, call, plain_again, shipped_again)) {
          if (shipped_again.size() > kRepeats)
            return formatted("on inputs {}, {}", set.description, *difference);
          if (!is_traced(set)) alarm.restart();
          if (plain_again.size() == 1 && !is_traced(set))
            plain_again.push_back(control().run(set, false, uncovered_buffers(control().region())));
          plain_again.push_back(plain().run(set, is_traced(set)));
          shipped_again.push_back(shipped.run(set, is_traced(set)));
        }
      }
    }
    return std::nullopt;
  }

  /// Describes the difference between the first runs of the two forms, unless their other runs excuse it.
  std::optional<std::string> judge(PortId id, size_t call, const std::vector<Results>& plain,
                                   const std::vector<Results>& shipped) const {
    const Port& port = region_.ports[id];
    const auto repeats = [&](const std::vector<Results>& runs, const Tolerance& tolerance) {
      return std::ranges::all_of(runs, [&](const Results& run) {
        return agree(port, value_of(runs.front(), call, id), value_of(run, call, id), tolerance);
      });
    };
    const bool order_dependent = port.spread || float_sums_.contains(id);
    if (!repeats(plain, {}) ||
        (order_dependent && !is_floating(port.spread ? port.spread->dtype : port.type.dtype)))
      return std::nullopt;
    const Bytes* expected = value_of(plain.front(), call, id);
    const Bytes* actual = value_of(shipped.front(), call, id);
    if (expected == nullptr || actual == nullptr) return "a guard fails in only one of the two";
    Tolerance tolerance{.exact = true};
    if (order_dependent || !repeats(plain, tolerance) || !repeats(shipped, tolerance)) {
      // Another order of additions moves a sum in proportion to its terms, which may dwarf the sum itself.
      constexpr double kFraction = 1e-2;
      tolerance = {.rtol = kFraction,
                   .atol = kFraction * largest_magnitude(port, *expected) + Tolerance{}.absolute(),
                   .margin = port.spread ? kSpreadFactor * port.spread->size : 0};
    }
    const Comparison comparison = compare_values(port, *expected, *actual, tolerance);
    const auto run_agrees = [&](const Results& run) {
      return agree(port, expected, value_of(run, call, id), tolerance);
    };
    if (comparison.verdict != Verdict::kFailed || (port.spread && std::ranges::any_of(shipped, run_agrees)))
      return std::nullopt;
    return formatted("'{}' has {} where the recording gives {}, and {} of its {} differ", port.name,
                     comparison.first->actual, comparison.first->expected, comparison.different_count,
                     counted(comparison.element_count, "element"));
  }

  /// A write out of bounds lands on another buffer in the control's layout, so both must show the write.
  std::optional<std::string> find_written_constant(Form& shipped, const std::map<uint32_t, Digest>& before) {
    const std::map<uint32_t, Digest> after = shipped.hash_constants();
    if (after == before) return std::nullopt;
    control_.reset();
    const std::map<uint32_t, Digest> control_before = control().hash_constants();
    for (const InputSet& set : sets_) {
      if (begin(set)) control().run(set, is_traced(set));
    }
    const std::map<uint32_t, Digest> control_after = control().hash_constants();
    for (const Buffer& buffer : region_.buffers) {
      const uint32_t number = buffer.number;
      if (before.contains(number) && control_before.contains(number) &&
          before.at(number) != after.at(number) && control_before.at(number) != control_after.at(number))
        return formatted("on some inputs a launch writes {}, which is taken for a constant",
                         describe(buffer));
    }
    return std::nullopt;
  }

  const Program& program_;
  const Region& region_;
  int device_;
  ShippedProgress& progress_;
  std::optional<Form> plain_;
  std::optional<Form> control_;
  std::map<PortId, const Kernel*> float_sums_;
  std::map<const InputSet*, Digests> expected_;  ///< from the plain recording
  std::vector<InputSet> sets_;                   ///< the traced inputs come first
};

}  // namespace

ShippedVerdict check_shipped(const Program& program, const ProofOptions& options) {
  const auto progress = make_shared_with_children<ShippedProgress>();
  const auto work = [&] {
    try {
      put(progress->difference,
          ShippedCheck{program, options.far_inputs, options.device, *progress}.run().value_or(""));
    } catch (const Error& error) {
      // The GPU may have no room for both forms, which is no fault of either.
      if (error.problem().code == ExitCode::kNoGpu) progress->exported_form_on_traced_inputs = false;
      throw;
    }
  };
  ShippedVerdict verdict;
  // A far set may end the process. The check then starts again without that set.
  while (const std::optional<Interruption> failure = run_experiment(program, work, options)) {
    if (progress->difference.front() != '\0') break;
    if (progress->exported_form_on_traced_inputs && !failure->out_of_time)
      return {"on the traced inputs, " + failure->reason};
    verdict.exported_form_failed |= progress->recording_has_run && !failure->out_of_time;
    const std::optional<size_t> set = std::exchange(progress->running, std::nullopt);
    verdict.incomplete =
        set ? formatted("on inputs {}, {}", progress->description.data(), failure->reason) : failure->reason;
    if (set.value_or(0) == 0 || failure->out_of_time) break;
    progress->left_out[*set] = true;
  }
  if (progress->difference.front() != '\0') verdict.difference = progress->difference.data();
  return verdict;
}

}  // namespace leapp
