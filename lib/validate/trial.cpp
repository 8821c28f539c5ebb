#include "validate/trial.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <sstream>

#include "base/child.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "program/actions.h"
#include "program/traversal.h"
#include "validate/case_runner.h"
#include "validate/device_blobs.h"
#include "validate/experiment.h"
#include "validate/spread.h"
#include "validate/tolerance.h"

namespace leapp {
namespace {

constexpr RegionId kRegion{};

/// A longer recording adds little to what its last cases show, unless they skip a loop or a branch.
constexpr size_t kMostCases = 5;

/// How often a case of an order-dependent program is replayed to see how far its results move by themselves.
constexpr int kRepeats = 8;

class Trial {
 public:
  Trial(const Program& program, const AlternativeStates& alternatives, const ProofOptions& options)
      : program_(program),
        options_(options),
        region_(program.regions[kRegion]),
        alternatives_(alternatives),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = options.device})),
        call_(session_),
        float_sums_(ports_with_float_sums(program, region_)),
        order_dependent_(order_dependent_ports(program, region_)) {
    for (const PortId id : region_.ports.ids()) {
      if (region_.ports[id].role != PortRole::kInput && !alternatives.contains(id)) watched_.insert(id);
    }
  }

  void watch(PortId port) {
    watched_.insert(port);
    varying_.clear();
  }

  bool moves_anything(std::span<const PortId> swapped) {
    const size_t count = has_control_flow(program_, region_) ? region_.cases.size()
                                                             : std::min(region_.cases.size(), kMostCases);
    for (size_t index = region_.cases.size() - count; index < region_.cases.size(); ++index) {
      const auto differs = [&](PortId port) {
        return alternatives_.at(port)[index] != region_.cases[index].values[port].before;
      };
      if (std::ranges::none_of(swapped, differs)) continue;
      const std::map<PortId, Bytes> usual = replay(index, {});
      std::map<PortId, Bytes> tried;
      try {
        tried = replay(index, swapped);
      } catch (const GuardFailure&) {
        return true;
      }
      if (tried == usual) continue;
      const std::map<PortId, Port>& varying = varying_ports(index, usual);
      for (const auto& [port, value] : usual) {
        if (value == tried.at(port)) continue;
        if (!varying.contains(port) ||
            compare_values(varying.at(port), value, tried.at(port)).verdict == Verdict::kFailed)
          return true;
      }
    }
    return false;
  }

 private:
  /// The watched ports that may differ between replays of one case, each with its spread in that case.
  const std::map<PortId, Port>& varying_ports(size_t index, const std::map<PortId, Bytes>& usual) {
    const auto [entry, is_new] = varying_.try_emplace(index);
    std::map<PortId, Port>& ports = entry->second;
    const int repeats = !is_new ? 0 : order_dependent_.empty() ? 1 : kRepeats;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      for (const auto& [id, value] : replay(index, {})) {
        if (value == usual.at(id) && !float_sums_.contains(id)) continue;
        const auto [known, added] = ports.try_emplace(id, region_.ports[id]);
        if (added) known->second.spread = {apparent_dtype(region_, id)};
        if (order_dependent_.contains(id)) widen_spread(known->second, usual.at(id), value);
      }
    }
    return ports;
  }

  std::map<PortId, Bytes> replay(size_t index, std::span<const PortId> swapped) {
    const Case& current = region_.cases[index];
    for (const PortId state : session_.states()) {
      const bool is_swapped = std::ranges::binary_search(swapped, state);
      blobs_.set_state(state, is_swapped ? alternatives_.at(state)[index] : current.values[state].before);
    }
    limit_loops(program_, options_);
    call_.run(current);
    std::map<PortId, Bytes> values;
    for (const PortId port : watched_) values[port] = call_.value(port);
    return values;
  }

  const Program& program_;
  const ProofOptions& options_;
  const Region& region_;
  const AlternativeStates& alternatives_;
  Session session_;
  CurrentContext current_{session_.model().context()};
  DeviceBlobs blobs_{session_};
  CaseRunner call_;
  std::map<PortId, const Kernel*> float_sums_;
  std::map<PortId, const Kernel*> order_dependent_;
  std::map<size_t, std::map<PortId, Port>> varying_;  ///< by case
  std::set<PortId> watched_;
};

/// Bisects the sorted `candidates`. Most are preallocated intermediates, so one replay rules out a whole
/// group.
void search(Trial& trial, std::span<const PortId> candidates, std::set<PortId>& found) {
  if (candidates.empty() || !trial.moves_anything(candidates)) return;
  if (candidates.size() == 1) {
    found.insert(candidates.front());
    return;
  }
  search(trial, candidates.first(candidates.size() / 2), found);
  search(trial, candidates.subspan(candidates.size() / 2), found);
}

std::string run_trials(const Program& program, const AlternativeStates& alternatives,
                       const ProofOptions& options) {
  const auto ports = std::views::keys(alternatives);
  std::vector<PortId> candidates{ports.begin(), ports.end()};
  Trial trial{program, alternatives, options};
  std::string numbers;
  for (;;) {
    std::set<PortId> found;
    search(trial, candidates, found);
    if (found.empty()) return numbers;
    std::erase_if(candidates, [&](PortId port) { return found.contains(port); });
    for (const PortId port : found) {
      trial.watch(port);
      numbers += formatted("{} ", index_of(port));
    }
  }
}

}  // namespace

std::optional<std::vector<PortId>> find_influential(const Program& program,
                                                    const AlternativeStates& alternatives,
                                                    const ProofOptions& options) {
  try {
    const ChildResult child =
        run_forked([&] { return run_trials(program, alternatives, options); }, options.time_limit);
    if (child.succeeded()) {
      std::vector<PortId> ports;
      std::istringstream numbers{child.output};
      for (uint32_t number = 0; numbers >> number;) ports.push_back(PortId{number});
      return ports;
    }
    log(LogLevel::kDebug, "the search for undeclared state " + child.ending());
  } catch (const Error& error) {
    if (error.problem().code == ExitCode::kNoGpu) throw;
    log(LogLevel::kDebug, formatted("the search for undeclared state failed: {}", error.what()));
  }
  return std::nullopt;
}

}  // namespace leapp
