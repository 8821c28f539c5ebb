#include "recover/bindings.h"

#include <algorithm>

#include "base/text.h"
#include "program/check.h"
#include "recover/refusal.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

/// Binds the arguments that neither a generator nor a marked scalar explains.
class UnmarkedBinder {
 public:
  UnmarkedBinder(BindingEditor& editor, OpenQuestions& questions, bool expose)
      : editor_(editor), questions_(questions), expose_(expose) {}

  /// Binds every word that is known to be an argument, and then the doubtful ones that have the same values.
  void run() {
    for (ArgumentHistory& history : questions_.histories) {
      while (const std::optional<uint32_t> at = first_byte_of_argument(history)) bind_or_refuse(history, *at);
    }
    if (bound_.empty()) return;
    for (ArgumentHistory& history : questions_.histories) {
      for (const uint32_t at : history.changing_offsets()) bind_like_others(history, at);
    }
  }

 private:
  static std::optional<uint32_t> first_byte_of_argument(const ArgumentHistory& history) {
    const auto word = std::ranges::find_if(history.words, &ChangingBytes::is_argument);
    if (word == history.words.end()) return std::nullopt;
    return word->trial.offset + std::countr_zero(word->changing_bits) / 8;
  }

  /// A transfer has one value, which is bound whole or not at all.
  static std::vector<Field> fields_at(const ArgumentHistory& history, uint32_t at) {
    std::vector<Field> fields = history.fields_at(at);
    if (history.kind != ArgumentHistory::Kind::kLaunch)
      std::erase_if(fields,
                    [&](const Field& field) { return size_of(field.dtype) != history.captured.size(); });
    return fields;
  }

  bool bind_like_others(ArgumentHistory& history, uint32_t at) {
    for (const Field& field : fields_at(history, at)) {
      const auto same = bound_.find({field.dtype, history.series(field.at, size_of(field.dtype))});
      if (same == bound_.end()) continue;
      editor_.bind(history, field.at, same->second);
      return true;
    }
    return false;
  }

  void bind_or_refuse(ArgumentHistory& history, uint32_t at) {
    if (bind_like_others(history, at)) return;
    const std::vector<Field> fields = fields_at(history, at);
    const auto bind = [&](const Field& field, const Scalar& value) {
      bound_.emplace(std::pair{field.dtype, history.series(field.at, size_of(field.dtype))}, value);
      editor_.bind(history, field.at, value);
    };
    for (const Field& field : history.may_count ? fields : std::vector<Field>{}) {
      if (const std::optional<Scalar> value = count(history, field)) return bind(field, *value);
    }
    const Series series =
        fields.empty() ? Series{} : history.series(fields.front().at, size_of(fields.front().dtype));
    const bool can_expose =
        !series.empty() && std::ranges::adjacent_find(series, [](const Sample& one, const Sample& next) {
                             return one.call == next.call && one.bits != next.bits;
                           }) == series.end();
    if (!can_expose || !expose_)
      throw changing_argument_refusal(editor_.region().name, history, at, can_expose);
    bind(fields.front(), add_input(history, fields.front()));
  }

  /// A clock that advances in substeps has another value in each launch of its kernel.
  uint32_t likely_steps(const ArgumentHistory& history, const Field& field) const {
    std::set<Bytes> values;
    for (const ArgumentHistory& other : questions_.histories) {
      if (other.symbol != history.symbol || other.captured.size() != history.captured.size()) continue;
      const auto first = other.captured.begin() + field.at;
      values.emplace(first, first + static_cast<ptrdiff_t>(size_of(field.dtype)));
    }
    return std::min<size_t>(values.size(), kMaxScalarSteps);
  }

  std::optional<Scalar> count(const ArgumentHistory& history, const Field& field) {
    const Series series = history.series(field.at, size_of(field.dtype));
    for (const auto& [port, counter] : questions_.counters) {
      if (const std::optional<ScalarRule> rule = follow_counter(counter, series, field.dtype))
        return Scalar{editor_.address_of(port), *rule};
    }
    const std::optional<Counter> counter =
        fit_counter(series, field.dtype, editor_.region().cases.front().call, likely_steps(history, field));
    if (!counter) return std::nullopt;
    const ScalarRule& advance = counter->advance;
    const PortId port = editor_.add_port(
        {.name = history.port_name(field),
         .role = PortRole::kState,
         .type = {advance.stored, {1}},
         .origin = questions_.marked ? PortOrigin::kFoundState : PortOrigin::kDeclared},
        [&](uint64_t call) {
          return std::pair{std::vector{counter->at(call)}, std::vector{counter->at(call + 1)}};
        });
    editor_.assign({{editor_.address_of(port), advance}, editor_.address_of(port)});
    questions_.counters.emplace_back(port, *counter);
    warn_of_counter(history, field, port, advance);
    return Scalar{editor_.address_of(port), {advance.stored, field.dtype}};
  }

  void warn_of_counter(const ArgumentHistory& history, const Field& field, PortId port,
                       const ScalarRule& advance) {
    Region& region = editor_.region();
    const std::string cause =
        formatted("undeclared state: {} in operation {} ({}){} moves by {:.9g} in every call",
                  history.describe_argument(field.at), history.operation, history.signature,
                  short_site(history.site), real_of(advance.stored, advance.step) * advance.steps);
    region.notes.push_back(
        {true, formatted("{}, and it is exported as the state port '{}'; if the host ever resets it "
                         "or changes its step, the model will not",
                         cause, region.ports[port].name)});
    questions_.risks.push_back(
        refusal(region.name, cause,
                "declare that number with `leapp_state_scalar` or `state_tensors`, or drop --strict")
            .problem());
  }

  Scalar add_input(const ArgumentHistory& history, const Field& field) {
    const Series series = history.series(field.at, size_of(field.dtype), false);
    const PortId port =
        editor_.add_port({.name = history.port_name(field), .type = {field.dtype}}, [&](uint64_t call) {
          // Any value will do for a call in which the operation did not run.
          const auto sample = std::ranges::lower_bound(series, call, {}, &Sample::call);
          return std::pair{std::vector{(sample != series.end() ? *sample : series.back()).bits},
                           BindingEditor::Words{}};
        });
    Region& region = editor_.region();
    region.notes.push_back(
        {false, formatted("the input '{}' is {} in operation {} ({}){}", region.ports[port].name,
                          history.describe_argument(field.at), history.operation, history.signature,
                          short_site(history.site))});
    return {editor_.address_of(port), {field.dtype, field.dtype}};
  }

  BindingEditor& editor_;
  OpenQuestions& questions_;
  bool expose_;
  std::map<std::pair<Dtype, Series>, Scalar>& bound_ = questions_.bound_series;
};

}  // namespace

void bind_arguments(Capture& capture, bool expose) {
  BindingEditor editor{capture.editor};
  bind_generators(capture, editor);
  bind_marked_scalars(capture, editor);
  UnmarkedBinder{editor, capture.questions, expose}.run();
  editor.finish();
  for (const ArgumentHistory& history : capture.questions.histories) {
    if (history.kind != ArgumentHistory::Kind::kLaunch) continue;
    for (const ChangingBytes& word : history.words)
      capture.usage.steps[history.step].varying_words.push_back(word.trial.offset);
  }
}

std::vector<ChangingLaunch> doubtful_launches(const OpenQuestions& questions) {
  std::vector<ChangingLaunch> launches;
  for (const ArgumentHistory& history : questions.histories) {
    if (history.words.empty()) continue;
    ChangingLaunch& launch = launches.emplace_back(ChangingLaunch{history.operation});
    for (const ChangingBytes& word : history.words) launch.words.push_back(word.trial);
  }
  return launches;
}

void bind_used_word(Program& program, RegionId id, OpenQuestions& questions, UsedWord used, bool expose) {
  const uint32_t operation = doubtful_launches(questions).at(used.launch).operation;
  std::ranges::find(questions.histories, operation, &ArgumentHistory::operation)
      ->words.at(used.word)
      .is_argument = true;
  RegionEditor region_editor{program, program.regions[id], "recovery"};
  BindingEditor editor{region_editor};
  UnmarkedBinder{editor, questions, expose}.run();
  editor.finish();
  region_editor.finish();
}

}  // namespace leapp::recover
