#include "validate/trial.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "base/child.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "tensor/compare.h"
#include "validate/host_call.h"

namespace leapp {
namespace {

constexpr RegionId kRegion{};

/// A longer recording adds little to what its last cases show.
constexpr size_t kMostCases = 5;

class Trial {
 public:
  Trial(const Program& program, const std::vector<Suspect>& suspects, int device)
      : region_(program.regions[kRegion]),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = device})),
        call_(program, session_),
        may_vary_(find_atomic_kernel(program, region_).has_value()) {
    for (const PortId id : region_.ports.ids()) {
      if (region_.ports[id].role != PortRole::kInput) watched_.insert(id);
    }
    for (const Suspect& suspect : suspects) watched_.erase(suspect.port);
  }

  void watch(PortId port) { watched_.insert(port); }

  bool moves_anything(std::span<const Suspect> swapped) {
    for (size_t index = region_.cases.size() - std::min(region_.cases.size(), kMostCases);
         index < region_.cases.size(); ++index) {
      const auto differs = [&](const Suspect& suspect) {
        return suspect.others[index] != region_.cases[index].values[suspect.port].before;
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
      if (!may_vary_ && replay(index, {}) == usual) return true;
      for (const auto& [port, value] : usual) {
        if (compare(region_.ports[port].type, value, tried.at(port), {}).verdict == Verdict::kFailed)
          return true;
      }
    }
    return false;
  }

 private:
  std::map<PortId, Bytes> replay(size_t index, std::span<const Suspect> swapped) {
    const Case& current = region_.cases[index];
    for (const PortRef state : session_.states()) {
      const auto suspect = std::ranges::lower_bound(swapped, state.port, {}, &Suspect::port);
      const bool is_swapped = suspect != swapped.end() && suspect->port == state.port;
      call_.set_state(state, is_swapped ? suspect->others[index] : current.values[state.port].before);
    }
    call_.run(current);
    std::map<PortId, Bytes> values;
    for (const PortId port : watched_) values[port] = call_.value({kRegion, port});
    return values;
  }

  const Region& region_;
  Session session_;
  HostCall call_;
  bool may_vary_;
  std::set<PortId> watched_;
};

/// Most suspects are preallocated intermediates, so whole groups are cleared at once.
void search(Trial& trial, std::span<const Suspect> suspects, std::set<PortId>& found) {
  if (suspects.empty() || !trial.moves_anything(suspects)) return;
  if (suspects.size() == 1) {
    found.insert(suspects.front().port);
    return;
  }
  search(trial, suspects.first(suspects.size() / 2), found);
  search(trial, suspects.subspan(suspects.size() / 2), found);
}

std::string run_trials(const Program& program, std::vector<Suspect> suspects, int device) {
  std::ranges::sort(suspects, {}, &Suspect::port);
  Trial trial{program, suspects, device};
  std::string numbers;
  for (;;) {
    std::set<PortId> found;
    search(trial, suspects, found);
    if (found.empty()) return numbers;
    std::erase_if(suspects, [&](const Suspect& suspect) { return found.contains(suspect.port); });
    for (const PortId port : found) {
      trial.watch(port);
      numbers += formatted("{} ", index_of(port));
    }
  }
}

}  // namespace

std::optional<std::vector<PortId>> find_influential(const Program& program,
                                                    const std::vector<Suspect>& suspects,
                                                    const ProofOptions& options) {
  try {
    const ChildResult child =
        run_forked([&] { return run_trials(program, suspects, options.device); }, options.time_limit);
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
