#include "record/watch_sampler.h"

#include <algorithm>
#include <array>

#include "journal/watch.h"

namespace leapp::record {
namespace {

using journal::AllocationId;
using journal::WatchedCall;
using journal::WatchedKind;
using journal::WatchedPointer;
using journal::WatchedStep;
using Steps = std::vector<const WatchedStep*>;

/// A pointer's first offset and three more show whether the pointer marches through its buffer.
constexpr size_t kMostValues = 4;
constexpr size_t kMostStructures = 256;
constexpr uint64_t kMostRepeatsToldApart = 64;

enum Property : uint8_t {
  kOwner,
  kOffset,
  kOffsetFromPort,
  kBytes,
  kWorkBefore,
  kAge,
  kStays,
  kSetup,
  kHostDistance
};

template <typename... Values>
uint64_t hash_of(Values... values) {
  const std::array words{static_cast<uint64_t>(values)...};
  return digest_of(std::as_bytes(std::span{words})).low;
}

uint64_t hash_of_text(const std::string& text) { return digest_of(bytes_of(text)).low; }

uint64_t hash_of_plain_bytes(const WatchedStep& step) {
  Bytes plain = step.bytes;
  for (const WatchedPointer& pointer : step.stored) store(plain, pointer.at, uint64_t{0});
  return digest_of(plain).low;
}

/// Leaves out the incidental work that no chain of allocations connects to the region's own work. A loader
/// thread, for one, adds different work to each call.
Steps connected_steps(const WatchedCall& call) {
  std::vector<bool> connected(call.steps.size(), true);
  if (std::ranges::any_of(call.steps, &WatchedStep::incidental)) {
    connected.flip();
    AllocationSet shared;
    for (bool grew = true; std::exchange(grew, false);) {
      for (size_t i = 0; i < call.steps.size(); ++i) {
        if (connected[i]) continue;
        bool joins = !call.steps[i].incidental;
        for_each_pointer(call.steps[i], [&](const WatchedPointer& pointer) {
          joins = joins || shared.contains(pointer.owner);
        });
        if (!joins) continue;
        for_each_pointer(call.steps[i], [&](const WatchedPointer& pointer) { shared.insert(pointer.owner); });
        connected[i] = true;
        grew = true;
      }
    }
  }
  Steps steps;
  for (size_t i = 0; i < call.steps.size(); ++i) {
    if (connected[i]) steps.push_back(&call.steps[i]);
  }
  return steps;
}

/// A call's steps in an order that depends neither on thread timing nor on the handles of streams.
struct Structure {
  uint64_t hash = 0;
  Steps familiar;

  /// Work that the kept call did not have, by kind and kernel. Its sizes and number are left out of the hash,
  /// because those of logging may differ each time.
  std::map<uint64_t, Steps> unfamiliar;
};

Structure structure_of(const WatchedCall& call, const WatchSampler& sampler) {
  struct Stream {
    uint64_t hash = 0;
    Steps steps;
  };
  Structure structure;
  std::map<uint64_t, Stream> by_handle;
  for (const WatchedStep* step : connected_steps(call)) {
    if (!is_marker(*step) && !sampler.is_familiar(step->signature)) {
      structure.unfamiliar[hash_of(step->kind, step->kernel)].push_back(step);
      continue;
    }
    Stream& stream = by_handle[step->stream];
    stream.hash = hash_of(stream.hash, hash_of_text(*step->signature));
    stream.steps.push_back(step);
  }
  std::multimap<uint64_t, const Steps*> by_hash;
  for (const auto& [handle, stream] : by_handle) by_hash.emplace(stream.hash, &stream.steps);
  for (const auto& [hash, steps] : by_hash) {
    structure.hash = hash_of(structure.hash, hash);
    structure.familiar.insert(structure.familiar.end(), steps->begin(), steps->end());
  }
  for (const auto& [name, steps] : structure.unfamiliar) structure.hash = hash_of(structure.hash, name);
  for (const std::string& what : call.unmodelled)
    structure.hash = hash_of(structure.hash, hash_of_text(what));
  return structure;
}

}  // namespace

void WatchSampler::note(uint64_t key, uint64_t value) {
  const auto [first, is_new] = first_values_.try_emplace(key, value);
  found_new_ = found_new_ || is_new;
  if (first->second == value) return;
  std::vector<uint64_t>& values = later_values_[key];
  if (1 + values.size() == kMostValues || std::ranges::count(values, value) != 0) return;
  values.push_back(value);
  found_new_ = true;
}

uint64_t WatchSampler::identity_of(AllocationId id, const WatchedCall& call) const {
  const auto number = static_cast<uint64_t>(id);
  if (const auto port = ports_.find(id); port != ports_.end() && port->second.entering)
    return hash_of(0, *port->second.entering);
  if (id >= call.first_fresh) return hash_of(1, number - static_cast<uint64_t>(call.first_fresh));
  if (previous_first_fresh_ && id >= *previous_first_fresh_)
    return hash_of(2, number - static_cast<uint64_t>(*previous_first_fresh_));
  return number;
}

void WatchSampler::note_pointers(uint64_t key, const WatchedStep& step, const WatchedCall& call) {
  for (const auto* pointers : {&step.places, &step.stored}) {
    for (const WatchedPointer& pointer : *pointers) {
      const uint64_t word = hash_of(key, pointers == &step.stored, pointer.at);
      note(hash_of(word, kOwner), identity_of(pointer.owner, call));
      note(hash_of(word, kOffset), pointer.offset_bytes);
      if (const auto port = ports_.find(pointer.owner); port != ports_.end())
        note(hash_of(word, kOffsetFromPort), pointer.offset_bytes - port->second.offset_bytes);
    }
  }
}

void WatchSampler::note_parameters(uint64_t key, const WatchedStep& step) {
  ParameterHistory& history = parameters_[key];
  if (history.first.size() != step.bytes.size())
    history = {step.bytes, step.stored, Bytes(step.bytes.size())};
  if (history.first == step.bytes) return;
  for (size_t at = 0; at < step.bytes.size(); ++at) {
    if (step.bytes[at] == history.first[at] || history.varied[at] != std::byte{0}) continue;
    const size_t word = at - at % sizeof(uint64_t);
    if (pointer_at(step.stored, word) != nullptr && pointer_at(history.pointers, word) != nullptr) continue;
    history.varied[at] = step.bytes[at] ^ history.first[at];
    found_new_ = true;
  }
}

void WatchSampler::note_arguments(uint64_t key, const WatchedStep& step, const WatchedCall& call) {
  note_pointers(key, step, call);
  if (step.kind == WatchedKind::kLaunch) {
    note_parameters(key, step);
  } else if (!step.bytes.empty()) {
    note(hash_of(key, kBytes), hash_of_plain_bytes(step));
  }
}

void WatchSampler::note_origin(uint64_t word, AllocationId owner, const WatchedCall& call) {
  if (previous_first_fresh_) note(hash_of(word, kAge), owner < *previous_first_fresh_ ? 1 : 0);
  const auto [number, earlier] = std::exchange(latest_owners_[word], {call.number, owner});
  if (number + 1 == call.number) note(hash_of(word, kStays), earlier == owner ? 1 : 0);
  const auto setup = setup_.find(owner);
  const size_t count = setup != setup_.end() ? setup->second.size() : 0;
  note(hash_of(word, kSetup), count);
  for (size_t i = 0; i < count; ++i) {
    const WatchedStep& step = *setup->second[i];
    note_arguments(hash_of(word, kSetup, i, step.kind, step.kernel), step, call);
  }
}

void WatchSampler::note_work_before(const WatchedCall& call) {
  std::map<uint64_t, uint64_t> repeats;
  for (const WatchedStep& step : call.before) {
    const bool launch = step.kind == WatchedKind::kLaunch;
    uint64_t key = hash_of(kWorkBefore, step.kind, step.kernel);
    // A launch may write its module's variables, which no pointer names.
    if (launch) note(key, 0);
    for_each_pointer(step, [&](const WatchedPointer& pointer) {
      if (!is_lasting(pointer.owner)) return;
      key = hash_of(kWorkBefore, step.kind, step.kernel, pointer.at, pointer.owner);
      note(key, launch ? 0 : hash_of(pointer.offset_bytes, step.dense_bytes, digest_of(step.bytes).low));
    });
    note_arguments(hash_of(key, std::min(repeats[key]++, kMostRepeatsToldApart)), step, call);
  }
}

void WatchSampler::note_host_distances(uint64_t key, const Steps& steps) {
  for (size_t port = 0; port < steps.size(); ++port) {
    if (!is_marker(*steps[port]) || steps[port]->host_address == 0) continue;
    const WatchedKind kind =
        steps[port]->kind == WatchedKind::kPortIn ? WatchedKind::kUpload : WatchedKind::kDownload;
    for (size_t i = 0; i < steps.size(); ++i) {
      if (steps[i]->kind == kind)
        note(hash_of(key, kHostDistance, port, i), steps[i]->host_address - steps[port]->host_address);
    }
  }
}

WatchSampler::Verdict WatchSampler::examine(const WatchedCall& call) {
  const Structure structure = structure_of(call, *this);
  if (structures_.size() == kMostStructures && !structures_.contains(structure.hash))
    return Verdict::kUnexamined;
  found_new_ = structures_.insert(structure.hash).second || !call.out_of_turn_with.empty();
  ports_.clear();
  for (size_t i = 0; i < structure.familiar.size(); ++i) {
    const WatchedStep& step = *structure.familiar[i];
    if (!is_marker(step) || step.places.empty()) continue;
    const WatchedPointer& place = step.places.front();
    PortPlace& port = ports_.try_emplace(place.owner, PortPlace{{}, place.offset_bytes}).first->second;
    if (step.kind == WatchedKind::kPortIn && !port.entering) port.entering = i;
  }
  setup_.clear();
  for (const WatchedStep& step : call.setup)
    for_each_pointer(step, [&](const WatchedPointer& pointer) { setup_[pointer.owner].push_back(&step); });
  for (size_t i = 0; i < structure.familiar.size(); ++i) {
    const WatchedStep& step = *structure.familiar[i];
    const uint64_t key = hash_of(structure.hash, i);
    note_arguments(key, step, call);
    for_each_pointer(step, [&](const WatchedPointer& pointer) {
      note_origin(hash_of(key, pointer.at), pointer.owner, call);
    });
  }
  note_host_distances(structure.hash, structure.familiar);
  for (const auto& [name, steps] : structure.unfamiliar) {
    for (uint64_t i = 0; i < steps.size(); ++i)
      note_pointers(hash_of(structure.hash, name, std::min(i, kMostRepeatsToldApart)), *steps[i], call);
  }
  note_work_before(call);
  previous_first_fresh_ = call.first_fresh;
  return found_new_ ? Verdict::kNew : Verdict::kRepeats;
}

}  // namespace leapp::record
