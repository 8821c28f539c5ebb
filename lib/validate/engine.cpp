#include "validate/engine.h"

#include <algorithm>
#include <chrono>

#include "container/cases_file.h"
#include "container/model_values.h"
#include "cuda/context.h"
#include "program/names.h"
#include "validate/cases.h"
#include "validate/locate.h"

namespace leapp {
namespace {

/// Runs the cases of all regions side by side. A region that has fewer than the others repeats its last.
class EngineReplay {
 public:
  EngineReplay(const Program& program, const OpenInEngine& open, Validation& validation)
      : program_(program), open_(open), validation_(validation), values_(model_values(program)) {}

  void run_all() {
    restart();
    validation_.engine = session_->runtime();
    size_t count = 0;
    for (CaseResult& result : validation_.cases) {
      result.skipped_because = kAfterFault;
      count = std::max(count, result.index + 1);
      std::erase_if(result.ports,
                    [&](const PortResult& port) { return output_of(port) == values_.outputs.end(); });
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

  std::vector<ModelValue>::const_iterator output_of(const PortResult& port) const {
    return std::ranges::find(values_.outputs, port.name,
                             [&](const ModelValue& output) { return full_name(program_, output.port); });
  }

  const PortValues& recorded(PortRef port, size_t index) const {
    const std::vector<Case>& cases = program_.regions[port.region].cases;
    return cases[std::min(index, cases.size() - 1)].values[port.port];
  }

  /// State and feedback start from the model's initial values, and are carried unless the program changed
  /// them or they are order-dependent.
  Blob value_for(size_t input, size_t index) const {
    const PortRef port = values_.inputs[input].port;
    const Blob& before = recorded(port, index).before;
    const auto pair = std::ranges::find(values_.pairs, input, &ValuePair::input);
    if (pair == values_.pairs.end()) return before;
    if (index == 0) return initial_value(program_, port);
    const ModelValue& source = values_.outputs[pair->output];
    if (last_outputs_.empty() || port_at(program_, source.port).spread ||
        before != recorded(source.port, index - 1).after)
      return before;
    return Blob{Bytes{last_outputs_.at(source.name)}};
  }

  NamedTensors inputs_for(size_t index) const {
    NamedTensors inputs;
    for (size_t input = 0; input < values_.inputs.size(); ++input) {
      const auto& [name, port] = values_.inputs[input];
      inputs[name] = {port_at(program_, port).type, value_for(input, index)};
    }
    return inputs;
  }

  void compare_outputs(CaseResult& result) const {
    result.outcome = Outcome::kExact;
    for (PortResult& port : result.ports) {
      const ModelValue& output = *output_of(port);
      compare_port(port_at(program_, output.port), recorded(output.port, result.index).after.bytes(),
                   last_outputs_.at(output.name), validation_.tolerance, port);
      result.outcome = std::max(result.outcome, port.outcome);
    }
  }

  /// False after a fault.
  bool run_case(size_t index, bool after_reset) {
    const NamedTensors inputs = inputs_for(index);
    std::vector<std::string> output_names(values_.outputs.size());
    std::ranges::transform(values_.outputs, output_names.begin(), &ModelValue::name);
    const auto start = std::chrono::steady_clock::now();
    std::optional<Problem> problem;
    bool faulted = false;
    last_outputs_.clear();
    try {
      last_outputs_ = session_->run(inputs, output_names);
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
  const OpenInEngine& open_;
  Validation& validation_;
  ModelValues values_;
  std::unique_ptr<EngineSession> session_;
  std::map<std::string, Bytes> last_outputs_;  ///< empty unless the last call succeeded
};

}  // namespace

Validation validate_in_engine(const Program& program, const ValidateOptions& options,
                              const OpenInEngine& open) {
  ValidateOptions without_replays = options;
  without_replays.static_only = true;
  Validation validation = validate(program, without_replays);
  // An engine always runs the regions together, so the whole needs no results of its own.
  std::erase_if(validation.cases, [&](const CaseResult& result) {
    return std::ranges::count(program.regions, result.region, &Region::name) == 0;
  });
  if (validation.problem() || options.static_only) return validation;

  Locator locator{program, options.device};
  const Context context{find_device(options.device)};
  const CurrentContext current{context};
  validation.device = context.device();
  try {
    EngineReplay{program, open, validation}.run_all();
  } catch (const Error&) {
    // An engine passes on no exit code. If leapp cannot load the model either, its own error has the right
    // one.
    [[maybe_unused]] const Model loaded{program, {.device = options.device}};
    throw;
  }
  locate_first_failure(program, locator, validation);
  return validation;
}

}  // namespace leapp
