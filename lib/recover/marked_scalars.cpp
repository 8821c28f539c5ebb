// `bind_marked_scalars`, of bindings.h.

#include <algorithm>

#include "base/text.h"
#include "program/traversal.h"
#include "recover/bindings.h"

namespace leapp::recover {
namespace {

using journal::MarkerRole;

/// A scalar port, with its bits by the number of the call.
struct MarkedScalar {
  PortId port{};
  Dtype dtype = Dtype::kFloat64;
  bool is_state = false;
  std::map<uint64_t, uint64_t> before;
  std::map<uint64_t, uint64_t> after;

  /// For state, what a call does to it, and the input that gives the step if one does.
  ScalarRule advance;
  const MarkedScalar* step_source = nullptr;

  bool varies() const {
    return std::ranges::any_of(before,
                               [&](const auto& entry) { return entry.second != before.begin()->second; });
  }

  /// What the rule makes of it in a call, if its value in that call is known.
  std::optional<uint64_t> value_in(uint64_t call, ScalarRule rule) const {
    if (!before.contains(call) || (step_source != nullptr && !step_source->before.contains(call)))
      return std::nullopt;
    if (step_source != nullptr) rule.step = step_source->before.at(call);
    return evaluate(rule, before.at(call));
  }
};

MarkedScalar collect(const Capture& capture, const journal::PortMarker& marker, PortId port) {
  MarkedScalar scalar{port, marker.type.dtype, marker.role == MarkerRole::kState};
  const auto add = [&](uint64_t call, MarkerRole role, uint64_t bits) {
    if (role == marker.role) scalar.before[call] = bits;
    if (role == MarkerRole::kNextState && scalar.is_state) scalar.after[call] = bits;
  };
  for (const Call& call : capture.aligned.calls()) {
    for (const MarkerRole role : {marker.role, MarkerRole::kNextState}) {
      const journal::PortMarker* found = call.marker(role, marker.name);
      if (found == nullptr || found->type != marker.type) continue;
      Bytes bytes = found->value.bytes();
      bytes.resize(sizeof(uint64_t));
      add(call.number, role, load<uint64_t>(bytes, 0));
    }
  }
  for (const auto& [call, values] : watched_values(capture.aligned)) {
    for (const journal::WatchedScalar& each : values.scalars) {
      if (each.name == marker.name) add(call, each.role, each.bits);
    }
  }
  return scalar;
}

class ScalarBinder {
 public:
  ScalarBinder(Capture& capture, BindingEditor& editor) : capture_(capture), editor_(editor) {
    for (const auto& [port, marker] : capture.scalars) scalars_.push_back(collect(capture, *marker, port));
  }

  void run() {
    for (MarkedScalar& scalar : scalars_) {
      if (scalar.is_state) add_advance(scalar);
    }
    for (ArgumentHistory& history : capture_.questions.histories) {
      for (const uint32_t at : history.changing_offsets()) bind(history, at);
    }
    std::set<BufferId> read;
    for (const Operation* operation : all_operations(capture_.region.call))
      read.insert(operation->reads.begin(), operation->reads.end());
    for (const MarkedScalar& scalar : scalars_) {
      if (!used_.contains(scalar.port) && !read.contains(editor_.address_of(scalar.port).buffer))
        warn_of_unused(scalar);
    }
  }

 private:
  const std::string& name_of(const MarkedScalar& scalar) const {
    return capture_.region.ports[scalar.port].name;
  }

  Scalar scalar_of(const MarkedScalar& scalar, ScalarRule rule) {
    used_.insert(scalar.port);
    if (rule.steps == 0) rule.step = 0;
    Scalar value{editor_.address_of(scalar.port), rule};
    if (scalar.step_source == nullptr || rule.steps == 0) return value;
    used_.insert(scalar.step_source->port);
    value.step_source = editor_.address_of(scalar.step_source->port);
    return value;
  }

  /// Whether `source`, by the rule, gives the state's next value in every call.
  static bool gives_next(const MarkedScalar& state, const MarkedScalar& source, const ScalarRule& rule) {
    return std::ranges::all_of(state.after, [&](const auto& entry) {
      return source.value_in(entry.first, rule).value_or(entry.second) == entry.second;
    });
  }

  Scalar find_next(MarkedScalar& state) {
    state.advance = {state.dtype, state.dtype};
    std::vector<std::pair<uint64_t, uint64_t>> pairs;
    for (const auto& [call, after] : state.after) {
      if (state.before.contains(call)) pairs.emplace_back(state.before.at(call), after);
    }
    if (const std::optional<ScalarRule> rule = fit_advance(pairs, state.dtype))
      return {editor_.address_of(state.port), state.advance = *rule};
    for (const MarkedScalar& input : scalars_) {
      if (input.is_state || input.dtype != state.dtype) continue;
      state.step_source = nullptr;
      state.advance.steps = 0;
      if (gives_next(state, input, state.advance)) return scalar_of(input, state.advance);
      state.step_source = &input;
      for (state.advance.steps = 1; state.advance.steps <= kMostSubsteps; ++state.advance.steps) {
        if (gives_next(state, state, state.advance)) return scalar_of(state, state.advance);
      }
    }
    throw capture_.aligned.refuse(
        formatted(
            "host dependence: the host computes the next value of the state '{}', and not by adding a steady "
            "step or a scalar input",
            name_of(state)),
        "mark that number as an input instead, or keep it in a device tensor");
  }

  void add_advance(MarkedScalar& state) {
    editor_.assign({find_next(state), {capture_.region.ports[state.port].next}});
  }

  /// A kernel may get a state after some of the additions of its call.
  static std::optional<ScalarRule> rule_giving(const MarkedScalar& scalar, const Series& series,
                                               Dtype passed) {
    if (is_floating(scalar.dtype) && !is_floating(passed)) return std::nullopt;
    for (ScalarRule rule{scalar.dtype, passed, scalar.advance.step}; rule.steps <= scalar.advance.steps;
         ++rule.steps) {
      std::set<uint64_t> seen;
      const bool agrees = std::ranges::all_of(series, [&](const Sample& sample) {
        const std::optional<uint64_t> value = scalar.value_in(sample.call, rule);
        if (value) seen.insert(*value);
        return value.value_or(sample.bits) == sample.bits;
      });
      if (agrees && seen.size() > 1) return rule;
    }
    return std::nullopt;
  }

  void bind(ArgumentHistory& history, uint32_t at) {
    std::vector<Field> fields = history.fields_at(at);
    // The values settle the type here, so the widest field that fits is the surest.
    std::ranges::stable_sort(fields, std::greater{}, [](const Field& field) { return size_of(field.dtype); });
    if (history.can_bind(at, 1)) fields.push_back({at, Dtype::kBool});
    for (const Field& field : fields) {
      if (history.kind != ArgumentHistory::Kind::kLaunch && size_of(field.dtype) != history.captured.size())
        continue;
      const Series series = history.series(field.at, size_of(field.dtype));
      const MarkedScalar* chosen = nullptr;
      for (const MarkedScalar& scalar : scalars_) {
        if (field.dtype == Dtype::kBool && scalar.dtype != Dtype::kBool) continue;
        const std::optional<ScalarRule> rule = rule_giving(scalar, series, field.dtype);
        if (rule && chosen != nullptr) warn_of_twins(*chosen, scalar);
        if (!rule || chosen != nullptr) continue;
        chosen = &scalar;
        editor_.bind(history, field.at, scalar_of(scalar, *rule));
      }
      if (chosen != nullptr) return;
    }
  }

  void warn_of_twins(const MarkedScalar& chosen, const MarkedScalar& other) {
    if (!twins_.insert(other.port).second) return;
    used_.insert(other.port);
    capture_.risk(
        formatted("the scalars '{}' and '{}' were equal in every call, so the model takes '{}' for both",
                  name_of(chosen), name_of(other), name_of(chosen)),
        "give them different values while tracing");
  }

  void warn_of_unused(const MarkedScalar& scalar) {
    capture_.warn(formatted(
        "the scalar '{}' {}", name_of(scalar),
        scalar.varies() ? "reaches no kernel unchanged, so the model ignores it; mark the numbers that the "
                          "host computes from it instead, or compute those on the GPU"
                        : "never varied, so leapp cannot tell which arguments carry it, and the model "
                          "ignores it; give it different values while tracing"));
  }

  Capture& capture_;
  BindingEditor& editor_;
  std::vector<MarkedScalar> scalars_;
  std::set<PortId> used_;
  std::set<PortId> twins_;
};

}  // namespace

void bind_marked_scalars(Capture& capture, BindingEditor& editor) {
  if (!capture.scalars.empty()) ScalarBinder{capture, editor}.run();
}

}  // namespace leapp::recover
