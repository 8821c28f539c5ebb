#include "validate/blame.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "program/dependencies.h"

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

Suspect examine(const SlowCall& call, OperationId id, const OperationOutcome& outcome,
                const BufferWrite& write) {
  const Region& region = call.program.regions[call.region];
  const Operation& operation = region.operations[id];
  Suspect suspect{.id = id, .write = write, .partly_right = outcome.partly_right};
  for (const BufferRead& read : outcome.reads) {
    if (read.agreement == kAltered || read.agreement == kStale) suspect.frozen = read;
    if (read.agreement == kTainted && region.buffers[read.buffer].kind != BufferKind::kScratch)
      suspect.carried = read;
    suspect.inherits = suspect.inherits || read.agreement == kDiverged;
  }
  if (const auto* launch = std::get_if<Launch>(&operation.action)) {
    const Effects& effects = call.program.kernels[launch->kernel].effects;
    suspect.analysed = effects.analysed();
    suspect.atomic = effects.analysed() && effects.adds_floats_atomically;
    suspect.words_changed = !changed_words(call.observations, call.case_index, operation).empty();
  }
  return suspect;
}

/// In the program's order. A buffer that agrees with eager's at some point hides all that came before.
std::vector<Suspect> find_suspects(const SlowCall& call, const Table<OperationId, OperationOutcome>& outcomes,
                                   BufferId result) {
  const Region& region = call.program.regions[call.region];
  const std::vector<OperationId> ids = outcomes.ids();
  std::vector<Suspect> suspects;
  std::set<BufferId> wrong{result};
  for (const OperationId id : ids | std::views::reverse) {
    const Operation& operation = region.operations[id];
    std::optional<BufferWrite> worst;
    for (const BufferWrite& write : outcomes[id].writes) {
      if (!write.changed || !wrong.contains(write.buffer)) continue;
      if (write.after == kSame || write.before == kSame || covers(region, operation, write.buffer))
        wrong.erase(write.buffer);
      if (write.after != kSame && (!worst || write.after == kDiverged)) worst = write;
    }
    if (!worst) continue;
    for (const BufferRead& read : outcomes[id].reads) {
      if (read.agreement != kSame) wrong.insert(read.buffer);
    }
    if (operation.number < call.observations.eager_operations)
      suspects.push_back(examine(call, id, outcomes[id], *worst));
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
Cause cause_of_frozen(const SlowCall& call, const BufferRead& read) {
  if (read.agreement == kStale) return Cause::kUninitialised;
  const uint32_t number = call.program.regions[call.region].buffers[read.buffer].number;
  const std::vector<Sighting>& last = call.observations.cases.back();
  const auto found = std::ranges::find(last, number, &Sighting::buffer);
  return found == last.end() || found->held == read.expected ? Cause::kChangedConstant
                                                             : Cause::kUndeclaredInput;
}

Cause cause_of(const SlowCall& call, const Suspect& suspect) {
  if (suspect.frozen) return cause_of_frozen(call, *suspect.frozen);
  if (suspect.words_changed) {
    const uint32_t number = call.program.regions[call.region].operations[suspect.id].number;
    switch (call.observations.operations.at(number).source) {
      case HostSource::kRandomOffset: return Cause::kRandomOffset;
      case HostSource::kDownload: return Cause::kDownloadedValue;
      case HostSource::kCounter: return Cause::kChangedParameter;
    }
  }
  if (suspect.carried) return Cause::kCarriedOver;
  return suspect.atomic ? Cause::kAtomicOrder : Cause::kUnknown;
}

}  // namespace

std::vector<ChangedWord> changed_words(const Observations& observations, size_t case_index,
                                       const Operation& operation) {
  const auto* launch = std::get_if<Launch>(&operation.action);
  const auto provenance = observations.operations.find(operation.number);
  std::vector<ChangedWord> words;
  if (launch == nullptr || provenance == observations.operations.end() ||
      case_index >= observations.cases.size()) {
    return words;
  }
  for (const VaryingWord& word : provenance->second.words) {
    const uint32_t replayed = parameter_word(launch->parameters, word.offset);
    if (word.values[case_index] != replayed)
      words.push_back({word.offset, word.values[case_index], replayed});
  }
  return words;
}

std::optional<Blame> assign_blame(const SlowCall& call, const Table<OperationId, OperationOutcome>& outcomes,
                                  BufferId result) {
  const std::vector<Suspect> suspects = find_suspects(call, outcomes, result);
  if (suspects.empty()) return std::nullopt;
  auto chosen = std::ranges::find_if(suspects, is_guilty);
  if (chosen == suspects.end()) chosen = std::ranges::find_if(suspects, &Suspect::diverged);
  if (chosen == suspects.end()) chosen = std::ranges::find_if(suspects, &Suspect::words_changed);
  if (chosen == suspects.end())
    chosen = std::ranges::find_if(suspects, [](const Suspect& each) { return each.carried.has_value(); });
  if (chosen == suspects.end()) --chosen;

  Blame blame{.cause = cause_of(call, *chosen),
              .operation = chosen->id,
              .buffer = chosen->write.buffer,
              .confirmed = chosen->diverged()};
  if (chosen->frozen) blame.culprit = chosen->frozen->buffer;
  if (blame.cause == Cause::kCarriedOver) blame.culprit = chosen->carried->buffer;
  blame.unchecked =
      std::count_if(suspects.begin(), chosen, [](const Suspect& earlier) { return !earlier.diverged(); });
  return blame;
}

}  // namespace leapp
