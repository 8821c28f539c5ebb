#include "validate/blame.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "program/actions.h"

namespace leapp {
namespace {

using enum Agreement;

/// An operation of eager's through which a difference may have reached the port.
struct Suspect {
  OperationId id{};
  BufferWrite write;
  std::optional<BufferRead> frozen;   ///< a constant or stale memory that it reads, and that is wrong
  std::optional<BufferRead> carried;  ///< a buffer that it reads, and that the call began wrong with
  bool inherits = false;              ///< it reads what an earlier operation got wrong
  bool partly_right = false;
  bool atomic = false;
  bool analysed = false;
  bool words_changed = false;

  bool diverged() const { return write.after == kDiverged; }
};

Suspect examine(const StepwiseCall& call, OperationId id, const OperationOutcome& outcome,
                const BufferWrite& write) {
  const Region& region = call.region();
  const Operation& operation = region.call.operations[id];
  Suspect suspect{.id = id, .write = write, .partly_right = outcome.partly_right};
  for (const BufferRead& read : outcome.reads) {
    if (read.agreement == kAltered || read.agreement == kStale) suspect.frozen = read;
    if (read.agreement == kTainted && region.buffers[read.buffer].kind != BufferKind::kScratch)
      suspect.carried = read;
    suspect.inherits = suspect.inherits || read.agreement == kDiverged;
  }
  if (const Kernel* kernel = traits_of(call.program, operation.action).kernel) {
    const Effects& effects = kernel->effects;
    suspect.analysed = effects.analysed();
    suspect.atomic = effects.analysed() && effects.adds_floats_atomically;
    suspect.words_changed = !changed_words(call.observations, call.case_index, operation).empty();
  }
  return suspect;
}

/// In the program's order. A buffer that agrees with eager's at some point hides all that came before.
std::vector<Suspect> find_suspects(const StepwiseCall& call,
                                   const Table<OperationId, OperationOutcome>& outcomes, BufferId result) {
  const Region& region = call.region();
  const std::vector<OperationId> ids = outcomes.ids();
  std::vector<Suspect> suspects;
  std::set<BufferId> wrong{result};
  for (const OperationId id : ids | std::views::reverse) {
    const Operation& operation = region.call.operations[id];
    std::optional<BufferWrite> worst;
    for (const BufferWrite& write : outcomes[id].writes) {
      if (!write.changed || !wrong.contains(write.buffer)) continue;
      if (write.after == kSame || write.before == kSame ||
          covered_buffer(region, operation.action) == write.buffer)
        wrong.erase(write.buffer);
      if (write.after != kSame && (!worst || write.after == kDiverged)) worst = write;
    }
    if (!worst) continue;
    for (const BufferRead& read : outcomes[id].reads) {
      if (read.agreement != kSame) wrong.insert(read.buffer);
    }
    if (!operation.origin.eager.empty()) suspects.push_back(examine(call, id, outcomes[id], *worst));
  }
  std::ranges::reverse(suspects);
  return suspects;
}

/// Rounding and workspaces differ innocently, and so does all that follows from them, unless it has a reason
/// of its own. Words that a kernel of unknown effects was given are often leftovers, and so no such reason.
bool is_guilty(const Suspect& suspect) {
  if (suspect.frozen) return true;
  if (!suspect.diverged()) return false;
  if (suspect.words_changed && suspect.analysed) return true;
  return !suspect.inherits && !suspect.atomic && !suspect.partly_right;
}

/// A model holds what the last call found. If this call found the same, it is the model that has changed.
Cause cause_of_frozen(const StepwiseCall& call, const BufferRead& read) {
  if (read.agreement == kStale) return Cause::kUninitialised;
  const BufferOrigin& origin = call.region().buffers[read.buffer].origin;
  if (!origin.added_by.empty()) return Cause::kChangedConstant;  // it holds an upload, which no call varied
  const uint32_t number = origin.eager.front().number;
  const std::vector<BufferObservation>& last = call.observations.cases.back();
  const auto found = std::ranges::find(last, number, &BufferObservation::buffer);
  return found == last.end() || found->contents == read.expected ? Cause::kChangedConstant
                                                                 : Cause::kUndeclaredInput;
}

Cause cause_of(const StepwiseCall& call, const Suspect& suspect) {
  if (suspect.frozen) return cause_of_frozen(call, *suspect.frozen);
  if (suspect.words_changed) {
    switch (observed(call.observations, call.region().call.operations[suspect.id])->source) {
      case HostSource::kRandomOffset: return Cause::kRandomOffset;
      case HostSource::kDownload: return Cause::kDownloadedValue;
      case HostSource::kCounter: return Cause::kChangedParameter;
    }
  }
  if (suspect.carried) return Cause::kCarriedOver;
  return suspect.atomic ? Cause::kAtomicOrder : Cause::kUnknown;
}

}  // namespace

const OperationObservation* observed(const Observations& observations, const Operation& operation) {
  if (operation.origin.eager.empty()) return nullptr;
  const auto found = observations.operations.find(operation.origin.eager.front());
  return found != observations.operations.end() ? &found->second : nullptr;
}

std::vector<ChangedWord> changed_words(const Observations& observations, size_t case_index,
                                       const Operation& operation) {
  const OperationObservation* eager = observed(observations, operation);
  std::vector<ChangedWord> words;
  if (eager == nullptr || case_index >= observations.cases.size()) return words;
  for_each_operand<Bytes>(operation.action, [&](const Bytes& parameters) {
    for (const VaryingWord& word : eager->words) {
      const uint32_t replayed = parameter_word(parameters, word.offset);
      if (word.values[case_index] != replayed)
        words.push_back({word.offset, word.values[case_index], replayed});
    }
  });
  return words;
}

std::optional<Blame> assign_blame(const StepwiseCall& call,
                                  const Table<OperationId, OperationOutcome>& outcomes, BufferId result) {
  const std::vector<Suspect> suspects = find_suspects(call, outcomes, result);
  if (suspects.empty()) return std::nullopt;
  auto chosen = std::ranges::find_if(suspects, is_guilty);
  if (chosen == suspects.end()) chosen = std::ranges::find_if(suspects, &Suspect::diverged);
  if (chosen == suspects.end()) chosen = std::ranges::find_if(suspects, &Suspect::words_changed);
  if (chosen == suspects.end())
    chosen = std::ranges::find_if(suspects, [](const Suspect& each) { return each.carried.has_value(); });
  if (chosen == suspects.end()) --chosen;

  Blame blame{.cause = cause_of(call, *chosen),
              .operation = call.region().call.operations[chosen->id].number,
              .buffer = chosen->write.buffer,
              .confirmed = chosen->diverged()};
  if (chosen->frozen) blame.culprit = chosen->frozen->buffer;
  if (blame.cause == Cause::kCarriedOver) blame.culprit = chosen->carried->buffer;
  blame.unchecked =
      std::count_if(suspects.begin(), chosen, [](const Suspect& earlier) { return !earlier.diverged(); });
  return blame;
}

}  // namespace leapp
