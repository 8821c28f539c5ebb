#include "record/value_log.h"

#include <cstring>

#include "journal/watch.h"
#include "program/observations.h"

namespace leapp::record {
namespace {

constexpr uint64_t kMostCalls = 4096;
constexpr uint64_t kMostWords = (uint64_t{16} << 20) / sizeof(journal::WatchedWord);
constexpr size_t kMostBases = 64;

/// A larger upload is no argument.
ByteSpan argument_bytes(const journal::WatchedStep& step) {
  const bool is_data = step.kind == journal::WatchedKind::kUpload && step.bytes.size() > sizeof(uint64_t);
  return is_data ? ByteSpan{} : ByteSpan{step.bytes};
}

}  // namespace

void ValueLog::begin(const std::string& region, uint64_t number) {
  open_ = {region, number};
  in_place_state_.clear();
}

void ValueLog::add_scalar(const journal::PortMarker& port, journal::MarkerRole role) {
  journal::WatchedScalar& scalar = open_.scalars.emplace_back(journal::WatchedScalar{port.name, role});
  std::memcpy(&scalar.bits, reinterpret_cast<const void*>(port.place.address), port.type.size_bytes());
}

void ValueLog::mark_port(const journal::PortMarker& port) {
  if (port.role == journal::MarkerRole::kNextState) in_place_state_.erase(port.name);
  if (!is_scalar(port) || port.place.address == 0) return;
  add_scalar(port, port.role);
  if (port.role == journal::MarkerRole::kState) in_place_state_[port.name] = port;
}

void ValueLog::add_words(const Base& base, const journal::WatchedCall& call) {
  open_.like = base.number;
  for (uint32_t position = 0; position < call.steps.size(); ++position) {
    const ByteSpan now = argument_bytes(call.steps[position]);
    const auto& [then, pointers] = base.steps[position];
    if (now.size() != then.size() || std::ranges::equal(now, then)) continue;
    for (uint32_t offset = 0; offset < now.size(); offset += sizeof(uint32_t)) {
      const uint32_t value = parameter_word(now, offset);
      const uint64_t word = offset - offset % sizeof(uint64_t);
      if (value == parameter_word(then, offset) ||
          (pointer_at(pointers, word) != nullptr && pointer_at(call.steps[position].stored, word) != nullptr))
        continue;
      open_.words.push_back({position, offset, value});
    }
  }
}

std::optional<journal::WatchedValues> ValueLog::end(const journal::WatchedCall& call, bool written) {
  for (const auto& [name, port] : in_place_state_) add_scalar(port, journal::MarkerRole::kNextState);
  const bool has_marked_values = !open_.scalars.empty() || !open_.generators.empty();
  if (++calls_ > kMostCalls || words_ > kMostWords) {
    bases_.clear();
    return written && has_marked_values ? std::optional{std::move(open_)} : std::nullopt;
  }
  Hasher hasher;
  for (const journal::WatchedStep& step : call.steps) {
    hasher.add(bytes_of(*step.signature));
    hasher.add(bytes_of("\n"));
  }
  const auto base = bases_.find(hasher.digest());
  if (base != bases_.end()) add_words(base->second, call);
  if (written && base == bases_.end() && bases_.size() < kMostBases) {
    Base& added = bases_[hasher.digest()] = {call.number};
    for (const journal::WatchedStep& step : call.steps) {
      const ByteSpan bytes = argument_bytes(step);
      added.steps.emplace_back(Bytes{bytes.begin(), bytes.end()}, step.stored);
    }
  }
  words_ += open_.words.size();
  has_varied_ = has_varied_ || !open_.words.empty();
  return has_varied_ || has_marked_values ? std::optional{std::move(open_)} : std::nullopt;
}

}  // namespace leapp::record
