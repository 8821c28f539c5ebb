#include "validate/host.h"

#include <algorithm>
#include <chrono>

#include "cuda/context.h"
#include "program/names.h"
#include "validate/cases.h"
#include "validate/locate.h"

namespace leapp {
namespace {

/// Runs the cases of all regions side by side. A region that has fewer than the others repeats its last.
class HostReplay {
 public:
  HostReplay(const Program& program, const OpenInHost& open, Validation& validation)
      : program_(program), open_(open), validation_(validation), names_(value_names(program)) {}

  void run_all() {
    restart();
    validation_.host = session_->runtime();
    size_t count = 0;
    for (CaseResult& result : validation_.cases) {
      result.skipped_because = kAfterFault;
      count = std::max(count, result.index + 1);
      std::erase_if(result.ports, [&](const PortResult& port) {
        return !session_->outputs().contains(names_of(port).output);
      });
    }
    for (size_t index = 0; index < count; ++index) {
      if (!run_case(index, false)) return;
    }
    restart();
    run_case(0, true);
  }

 private:
  void restart() {
    session_.reset();  // the GPU may not have room for two
    last_outputs_.clear();
    session_ = open_();
  }

  const PortValueNames& names_of(const PortResult& port) const {
    return *std::ranges::find(names_, port.name,
                              [&](const PortValueNames& names) { return full_name(program_, names.port); });
  }

  const PortValues& recorded(PortRef port, size_t index) const {
    const std::vector<Case>& cases = program_.regions[port.region].cases;
    return cases[std::min(index, cases.size() - 1)].values[port.port];
  }

  /// The output whose last value an input takes: a state's own, or the one at the other end of an edge.
  const PortValueNames* source_of(const PortValueNames& input) const {
    if (!input.output.empty()) return &input;
    const auto edge = std::ranges::find(program_.edges, input.port, &Edge::to);
    if (edge == program_.edges.end()) return nullptr;
    return &*std::ranges::find(names_, edge->from, &PortValueNames::port);
  }

  /// State is carried unless the program changed it. It starts from the model's own, as that is what the
  /// initial values hold.
  Blob value_for(const PortValueNames& input, size_t index) const {
    const Region& region = program_.regions[input.port.region];
    const Port& port = region.ports[input.port.port];
    if (index == 0 && port.role == PortRole::kState) {
      Bytes initial = region.buffers[port.buffer].initial.bytes();
      initial.resize(port.type.size_bytes());
      return Blob{std::move(initial)};
    }
    const Blob& before = recorded(input.port, index).before;
    const PortValueNames* source = source_of(input);
    const auto carried = source != nullptr ? last_outputs_.find(source->output) : last_outputs_.end();
    if (carried == last_outputs_.end() || before != recorded(source->port, index - 1).after) return before;
    return Blob{Bytes{carried->second}};
  }

  NamedTensors inputs_for(size_t index) const {
    NamedTensors inputs;
    for (const PortValueNames& names : names_) {
      if (!session_->inputs().contains(names.input) || inputs.contains(names.input)) continue;
      inputs[names.input] = {port_at(program_, names.port).type, value_for(names, index)};
    }
    return inputs;
  }

  void compare_outputs(CaseResult& result) const {
    result.outcome = Outcome::kExact;
    for (PortResult& port : result.ports) {
      const PortValueNames& names = names_of(port);
      compare_port(recorded(names.port, result.index).after, last_outputs_.at(names.output),
                   validation_.tolerance, port);
      result.outcome = std::max(result.outcome, port.outcome);
    }
  }

  /// False after a fault.
  bool run_case(size_t index, bool after_reset) {
    const NamedTensors inputs = inputs_for(index);
    const auto start = std::chrono::steady_clock::now();
    std::optional<Problem> problem;
    bool faulted = false;
    last_outputs_.clear();
    try {
      last_outputs_ = session_->run(inputs);
    } catch (const RefusedCall& refusal) {
      problem = refusal.problem();
    } catch (const Error& fault) {
      problem = fault.problem();
      faulted = true;
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    for (CaseResult& result : validation_.cases) {
      if (result.index != index || result.after_reset != after_reset) continue;
      result.skipped_because.clear();
      result.outcome = Outcome::kFailed;
      result.problem = problem;
      result.faulted = faulted;
      result.seconds = time.count();
      if (!problem) compare_outputs(result);
    }
    return !faulted;
  }

  const Program& program_;
  const OpenInHost& open_;
  Validation& validation_;
  std::vector<PortValueNames> names_;
  std::unique_ptr<HostSession> session_;
  std::map<std::string, Bytes> last_outputs_;  ///< empty unless the last call succeeded
};

}  // namespace

Validation validate_in_host(const Program& program, const ValidateOptions& options, const OpenInHost& open) {
  ValidateOptions without_replays = options;
  without_replays.static_only = true;
  Validation validation = validate(program, without_replays);
  // A host always runs the regions together, so the whole needs no results of its own.
  std::erase_if(validation.cases, [&](const CaseResult& result) {
    return std::ranges::count(program.regions, result.region, &Region::name) == 0;
  });
  if (validation.problem() || options.static_only) return validation;

  Locator locator{program, options.device};
  const Context context{find_device(options.device)};
  const CurrentContext current{context};
  validation.device = context.device();
  try {
    HostReplay{program, open, validation}.run_all();
  } catch (const Error&) {
    // A host passes on no exit code. If leapp cannot load the model either, its own error has the right one.
    [[maybe_unused]] const Model loaded{program, {.device = options.device}};
    throw;
  }
  locate_first_failure(program, locator, validation);
  return validation;
}

}  // namespace leapp
