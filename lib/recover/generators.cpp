// The functions of bindings.h for random generators.
//
// PyTorch passes each kernel that draws a seed and an offset, and CuPy's legacy functions pass a seed that
// grows. The markers give those words at the start and the end of each call, so draws between calls do not
// count. cuRAND keeps its state on the GPU, and passes only the position of the thread that draws first. No
// marker gives that position, but the launches themselves do.

#include <algorithm>

#include "base/text.h"
#include "program/names.h"
#include "recover/bindings.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using Words = BindingEditor::Words;

/// A generator's words in each call. The last word is the offset.
struct GeneratorHistory {
  std::optional<Generator> seedable;
  std::string name;
  uint64_t modulus = 0;  ///< Of the offset, or 0.
  std::map<uint64_t, Words> before;
  std::map<uint64_t, Words> after;

  uint64_t distance(uint64_t from, uint64_t to) const {
    return modulus != 0 ? (to + modulus - from) % modulus : to - from;
  }
};

/// An argument that has a generator's offset, or a later one.
struct Draw {
  ArgumentHistory* history = nullptr;
  Field field;
  std::optional<uint64_t> ahead;  ///< How far it is beyond the offset at the call's start, if that is steady.
};

bool is_curand(const Journal& journal, KernelId id) {
  const Kernel& kernel = journal.kernels[id];
  return journal.modules[kernel.module].vendor && kernel.symbol.find("curandState") != std::string::npos;
}

bool keeps_generator_state(const Journal& journal, const journal::Work& work) {
  const auto* launch = std::get_if<journal::LaunchWork>(&work.action);
  return launch != nullptr &&
         (is_curand(journal, launch->kernel) ||
          journal.kernels[launch->kernel].symbol.find("curand_pseudo_state") != std::string::npos);
}

std::map<std::string, GeneratorHistory> marked_generators(const AlignedCalls& aligned) {
  std::map<std::string, GeneratorHistory> generators;
  const auto add = [&](uint64_t call, const journal::GeneratorMarker& marker) {
    GeneratorHistory& history = generators[marker.name];
    if (!history.before.empty() && history.before.begin()->second.size() != marker.before.size()) return;
    history.name = marker.name;
    history.seedable = {marker.name, marker.is_default};
    history.before[call] = marker.before;
    history.after[call] = marker.after;
  };
  for (const Call& call : aligned.calls()) {
    for (const journal::Event& event : call.events) {
      const auto* marker = std::get_if<journal::GeneratorMarker>(&event);
      if (marker != nullptr && marker->region == aligned.region.name) add(call.number, *marker);
    }
  }
  for (const auto& [call, values] : watched_values(aligned)) {
    for (const journal::GeneratorMarker& marker : values.generators) add(call, marker);
  }
  return generators;
}

class GeneratorBinder {
 public:
  GeneratorBinder(Capture& capture, BindingEditor& editor, const GeneratorHistory& generator)
      : capture_(capture), aligned_(capture.aligned), editor_(editor), generator_(generator) {}

  /// Adds a draw if the field has an offset that the call used up, in every call.
  void consider(ArgumentHistory& history, const Field& field) {
    if (!history.can_bind(field.at, size_of(field.dtype))) return;
    std::set<uint64_t> distances;
    for (const Sample& sample : history.series(field.at, size_of(field.dtype))) {
      if (!generator_.before.contains(sample.call)) {
        if (is_kept(sample.call)) return;
        continue;
      }
      const uint64_t start = generator_.before.at(sample.call).back();
      const uint64_t distance = generator_.distance(start, sample.bits);
      if (generator_.seedable && distance >= generator_.after.at(sample.call).back() - start) return;
      distances.insert(distance);
    }
    if (distances.empty()) return;
    draws_.push_back(
        {&history, field, distances.size() == 1 ? std::optional{*distances.begin()} : std::nullopt});
  }

  /// A program that seeds before each call changes only the seed, which the offset follows.
  ///
  /// Two generators may have the same offsets, so an offset behind another one's seed is not this one's.
  void consider_changing_words(ArgumentHistory& history, std::span<const GeneratorBinder> all) {
    std::set<uint32_t> offsets;
    for (const uint32_t at : history.changing_offsets())
      offsets.insert(at - at % 8 + (holds_seed(history, at - at % 8) ? 8 : 0));
    for (const uint32_t at : offsets) {
      const auto has_its_seed = [&](const GeneratorBinder& each) {
        return at >= 8 && each.holds_seed(history, at - 8);
      };
      if (has_its_seed(*this) || std::ranges::none_of(all, has_its_seed))
        consider(history, {at, Dtype::kInt64});
    }
  }

  /// Binds the draws, unless they do not explain how the generator advanced.
  void bind() {
    const bool in_body = std::ranges::any_of(draws_, [&](const Draw& draw) {
      return aligned_.captured().steps[draw.history->step].nesting.depth != 0;
    });
    const std::optional<uint64_t> advance = in_body ? std::nullopt : advance_of_call();
    const std::map<const Draw*, uint64_t> advances =
        in_body ? advances_of_draws() : std::map<const Draw*, uint64_t>{};
    if (!in_body) std::erase_if(draws_, [](const Draw& draw) { return !draw.ahead; });
    if (draws_.empty() || (in_body ? advances.size() != draws_.size() : !advance)) return;
    const PortId port = add_port(advance);
    const Address offset = editor_.address_of(port, has_seed() ? 8 : 0);
    const auto beyond = [&](uint64_t distance, Dtype result) {
      return Scalar{offset,
                    {.result = result,
                     .step = distance,
                     .steps = distance != 0 ? 1U : 0U,
                     .modulus = generator_.modulus}};
    };
    for (const Draw& draw : draws_) {
      if (has_seed()) bind_seed(draw, port);
      editor_.bind(*draw.history, draw.field.at, beyond(in_body ? 0 : draw.ahead.value(), draw.field.dtype));
      if (in_body)
        editor_.assign({beyond(advances.at(&draw), Dtype::kInt64), offset}, draw.history->operation);
    }
    if (advance) editor_.assign({beyond(*advance, Dtype::kInt64), offset});
    warn_of_seeding();
  }

  /// Warns if this generator has draws that might as well be the other's.
  void warn_if_twin(const GeneratorBinder& other) const {
    if (draws_.empty() || generator_.before != other.generator_.before ||
        generator_.after != other.generator_.after)
      return;
    capture_.risk(
        formatted("the generators '{}' and '{}' had the same seed and offset in every call, so the model "
                  "takes '{}' for both",
                  generator_.name, other.generator_.name, generator_.name),
        "give them different seeds while tracing");
  }

 private:
  bool has_seed() const { return generator_.before.begin()->second.size() == 2; }
  bool is_kept(uint64_t call) const {
    return std::ranges::binary_search(aligned_.calls(), call, {}, &Call::number);
  }

  void warn_of_seeding() const {
    const auto other_seed = [](const auto& one, const auto& next) {
      return one.second.front() != next.second.front();
    };
    if (!has_seed() || std::ranges::adjacent_find(generator_.before, other_seed) == generator_.before.end())
      return;
    capture_.region.notes.push_back(
        {true,
         formatted(
             "the program seeds the generator '{}' between calls, which the model does not do by itself",
             generator_.name)});
  }

  bool is_seed_in(const Sample& sample) const {
    return !generator_.before.contains(sample.call) ||
           generator_.before.at(sample.call).front() == sample.bits;
  }

  bool holds_seed(const ArgumentHistory& history, uint32_t at) const {
    return has_seed() && history.can_bind(at, 8) &&
           std::ranges::all_of(history.series(at, 8),
                               [&](const Sample& sample) { return is_seed_in(sample); });
  }

  std::optional<uint64_t> advance_of_call() const {
    std::set<uint64_t> advances;
    for (const size_t call : aligned_.steady_calls()) {
      const uint64_t number = aligned_.calls()[call].number;
      if (!generator_.after.contains(number)) return std::nullopt;
      const Words& before = generator_.before.at(number);
      const Words& after = generator_.after.at(number);
      if (has_seed() && before.front() != after.front()) return std::nullopt;
      advances.insert(generator_.distance(before.back(), after.back()));
    }
    return advances.size() == 1 ? std::optional{*advances.begin()} : std::nullopt;
  }

  /// With a draw in a loop or a branch, each draw takes the present offset and then advances it. This finds
  /// by how much, from the draws of the kept calls in the order in which they ran. It is empty if they
  /// disagree.
  std::map<const Draw*, uint64_t> advances_of_draws() const {
    std::map<size_t, const Draw*> by_step;
    for (const Draw& draw : draws_) by_step[draw.history->step] = &draw;
    std::map<const Draw*, uint64_t> advances;
    for (const size_t call : aligned_.steady_calls()) {
      const uint64_t number = aligned_.calls()[call].number;
      if (!generator_.after.contains(number)) continue;
      const auto steps = aligned_.steps_by_submission(call);
      const Draw* latest = nullptr;
      uint64_t offset = generator_.before.at(number).back();
      const auto reaches = [&](uint64_t next) {
        const uint64_t distance = generator_.distance(std::exchange(offset, next), next);
        return distance == (latest == nullptr ? 0 : advances.emplace(latest, distance).first->second);
      };
      for (const auto& [submission, step] : steps) {  // submissions lie in the journal in order
        if (!by_step.contains(step)) continue;
        const auto* launch = std::get_if<journal::LaunchWork>(&submission->work.front().action);
        if (submission->work.size() != 1 || launch == nullptr) return {};
        const Field& field = by_step.at(step)->field;
        uint64_t value = 0;
        std::memcpy(&value, &launch->parameters.at(field.at), size_of(field.dtype));
        if (!reaches(value)) return {};
        latest = by_step.at(step);
      }
      if (!reaches(generator_.after.at(number).back())) return {};
    }
    return advances;
  }

  /// No marker says what a generator was before the call that made it, but that call's own draw does.
  std::pair<Words, Words> words_in(uint64_t call, std::optional<uint64_t> advance) const {
    if (generator_.after.contains(call)) return {generator_.before.at(call), generator_.after.at(call)};
    const auto next = generator_.before.lower_bound(call);
    Words before = next != generator_.before.end() ? next->second : generator_.after.rbegin()->second;
    const Draw& draw = draws_.front();
    const Series offsets = draw.history->series(draw.field.at, size_of(draw.field.dtype), false);
    const auto drawn = std::ranges::find(offsets, call, &Sample::call);
    if (!advance || drawn == offsets.end()) return {before, before};
    before.back() = drawn->bits - draw.ahead.value();
    Words after = before;
    after.back() += *advance;
    return {before, after};
  }

  PortId add_port(std::optional<uint64_t> advance) {
    const PortId port = editor_.add_port({.name = generator_.name,
                                          .role = PortRole::kState,
                                          .type = {Dtype::kInt64, {has_seed() ? 2 : 1}},
                                          .origin = PortOrigin::kFoundState,
                                          .generator = generator_.seedable},
                                         [&](uint64_t call) { return words_in(call, advance); });
    capture_.remark(formatted("the state port '{}' is of a random generator, from which {} in each call",
                              capture_.region.ports[port].name,
                              counted(draws_.size(), "launch draws", "launches draw")));
    return port;
  }

  /// The seed lies just before the offset. Only before it launches a graph of its own does PyTorch store the
  /// two with a launch each.
  void bind_seed(const Draw& draw, PortId port) {
    ArgumentHistory& history = *draw.history;
    const uint32_t at = draw.field.at;
    const Scalar seed{editor_.address_of(port)};
    const RecordedStep& previous = aligned_.captured().steps[std::max<size_t>(history.step, 1) - 1];
    const auto* earlier = previous.as<journal::LaunchWork>();
    const auto* own = aligned_.captured().steps[history.step].as<journal::LaunchWork>();
    const bool is_stored = history.symbol.find("FillFunctor") != std::string::npos;
    if (!is_stored && at >= 8 && holds_seed(history, at - 8)) return editor_.bind(history, at - 8, seed);
    if (is_stored && earlier != nullptr && earlier != own && earlier->kernel == own->kernel &&
        (previous.lent ||
         is_seed_in({aligned_.captured().number, load<uint64_t>(earlier->parameters, at)}))) {
      auto& histories = capture_.questions.histories;
      const auto changing = std::ranges::find(histories, history.operation - 1, &ArgumentHistory::operation);
      if (changing != histories.end()) return editor_.bind(*changing, at, seed);
      return editor_.bind_launch(history.operation - 1, at, seed);
    }
    capture_.risk(
        formatted("{} takes an offset from the generator '{}', but leapp cannot find its seed, so seeding "
                  "the model does not reach it",
                  aligned_.describe(history.step), generator_.name),
        "pass the kernel the seed directly before the offset");
  }

  Capture& capture_;
  const AlignedCalls& aligned_;
  BindingEditor& editor_;
  const GeneratorHistory& generator_;
  std::vector<Draw> draws_;
};

/// The fourth argument of cuRAND's kernels is the position, and the first is the state.
std::optional<Field> position_field(const Journal& journal, const journal::LaunchWork& launch) {
  const std::vector<ByteRange>& arguments = journal.kernels[launch.kernel].parameters;
  if (!is_curand(journal, launch.kernel) || arguments.size() < 4 || arguments[0].size_bytes != 8 ||
      journal.kernels[launch.kernel].symbol.find("gen_sequenced") == std::string::npos)
    return std::nullopt;
  const uint32_t size_bytes = arguments[3].size_bytes;
  if (size_bytes != 4 && size_bytes != 8) return std::nullopt;
  return Field{arguments[3].offset, size_bytes == 8 ? Dtype::kInt64 : Dtype::kInt32};
}

/// The position of the first draw from that state after a kept call, whether or not it is the region's.
std::optional<uint64_t> next_position(const AlignedCalls& aligned, size_t call, uint64_t state) {
  for (const std::span<const journal::Event> events :
       {aligned.between(call), aligned.calls()[call + 1].events}) {
    for (const journal::Event& event : events) {
      const auto* submission = std::get_if<journal::Submission>(&event);
      if (submission == nullptr) continue;
      for (const journal::Work& work : submission->work) {
        const auto* launch = std::get_if<journal::LaunchWork>(&work.action);
        const std::optional<Field> field =
            launch != nullptr ? position_field(aligned.journal, *launch) : std::nullopt;
        if (field && load<uint64_t>(launch->parameters, 0) == state)
          return parameter_word(launch->parameters, field->at);
      }
    }
  }
  return std::nullopt;
}

/// `draws` are the launches that use one state. A position counts their threads, and wraps at their number.
void bind_curand_position(Capture& capture, BindingEditor& editor, const std::vector<Draw>& draws,
                          uint64_t state) {
  const AlignedCalls& aligned = capture.aligned;
  const Draw& first = draws.front();
  const LaunchShape& shape = aligned.captured().steps[first.history->step].as<journal::LaunchWork>()->shape;
  GeneratorHistory generator{.name = "curand_position", .modulus = uint64_t{shape.grid[0]} * shape.block[0]};
  for (const Sample& sample : first.history->series(first.field.at, size_of(first.field.dtype), false)) {
    if (sample.bits >= generator.modulus) return;
    generator.before[sample.call] = {sample.bits};
  }
  std::set<uint64_t> advances;
  for (size_t call = aligned.first_steady; call < aligned.last(); ++call) {
    const auto start = generator.before.find(aligned.calls()[call].number);
    const std::optional<uint64_t> next =
        aligned.adjoins_next(call) ? next_position(aligned, call, state) : std::nullopt;
    if (next && start != generator.before.end())
      advances.insert(generator.distance(start->second.front(), *next));
  }
  if (advances.size() != 1) return;
  for (const auto& [call, start] : generator.before)
    generator.after[call] = {(start.front() + *advances.begin()) % generator.modulus};
  GeneratorBinder binder{capture, editor, generator};
  for (const Draw& draw : draws) binder.consider(*draw.history, draw.field);
  binder.bind();
}

}  // namespace

void bind_generators(Capture& capture, BindingEditor& editor) {
  std::vector<ArgumentHistory>& histories = capture.questions.histories;
  if (histories.empty()) return;
  const std::map<std::string, GeneratorHistory> marked = marked_generators(capture.aligned);
  std::vector<GeneratorBinder> binders;
  binders.reserve(marked.size());
  for (const auto& [name, generator] : marked) binders.emplace_back(capture, editor, generator);
  for (auto binder = binders.begin(); binder != binders.end(); ++binder) {
    for (ArgumentHistory& history : histories) {
      if (history.kind == ArgumentHistory::Kind::kLaunch) binder->consider_changing_words(history, binders);
    }
    binder->bind();
    for (const GeneratorBinder& later : std::span{binder + 1, binders.end()}) binder->warn_if_twin(later);
  }
  std::vector<std::pair<uint64_t, std::vector<Draw>>> by_state;
  for (ArgumentHistory& history : histories) {
    const auto* launch = capture.aligned.captured().steps[history.step].as<journal::LaunchWork>();
    const std::optional<Field> field =
        launch != nullptr ? position_field(capture.aligned.journal, *launch) : std::nullopt;
    if (!field || !history.windows.contains(field->at - field->at % 8)) continue;
    history.may_count = false;  // a position wraps
    const auto state = load<uint64_t>(launch->parameters, 0);
    auto known = std::ranges::find(by_state, state, &decltype(by_state)::value_type::first);
    if (known == by_state.end()) known = by_state.insert(known, {state, {}});
    known->second.push_back({&history, *field});
  }
  for (const auto& [state, draws] : by_state) bind_curand_position(capture, editor, draws, state);
}

void share_generators(Program& program) {
  std::map<std::string, std::vector<PortRef>> by_name;
  for (const PortRef ref : all_ports(program)) {
    if (const std::optional<Generator>& generator = port_at(program, ref).generator)
      by_name[generator->name].push_back(ref);
  }
  const auto offset_in = [](const Blob& words) {
    return load<uint64_t>(words.bytes(), words.size() - sizeof(uint64_t));
  };
  for (const auto& [name, ports] : by_name) {
    if (ports.size() < 2) continue;
    std::vector<uint64_t> leads{0};
    for (const PortRef ref : ports) {
      Region& region = program.regions[ref.region];
      std::set<uint64_t> advances;
      for (const Case& each : region.cases)
        advances.insert(offset_in(each.values[ref.port].after) - offset_in(each.values[ref.port].before));
      leads.push_back(leads.back() + *advances.rbegin());
      if (advances.size() == 1) continue;
      region.notes.push_back(
          {true, formatted("it draws a varying amount from '{}', which other regions draw from too, so "
                           "the model's regions may draw the same numbers; give each a generator of its own",
                           name)});
    }
    for (size_t index = 0; index < ports.size(); ++index) {
      Region& region = program.regions[ports[index].region];
      Port& port = region.ports[ports[index].port];
      port.generator.value().lead = leads[index];
      const uint64_t skipped = leads.back() - (leads[index + 1] - leads[index]);
      const Address offset{port.buffer, static_cast<int64_t>(port.type.size_bytes() - sizeof(uint64_t))};
      RegionEditor editor{program, region, "recovery"};
      editor.append(make_operation(Assign{{offset, {.step = skipped, .steps = 1}}, offset}));
      editor.finish();
      for (Case& each : region.cases) {
        Blob& after = each.values[ports[index].port].after;
        Bytes words = after.bytes();
        store(words, offset.offset_bytes, offset_in(after) + skipped);
        after = Blob{std::move(words)};
      }
    }
  }
}

Allocations find_generator_states(const AlignedCalls& aligned, const Usage& usage) {
  Allocations states;
  Allocations others;
  for (size_t index = 0; index < usage.steps.size(); ++index) {
    const journal::Work* work = aligned.captured().steps[index].work;
    const AllocationAccess& access = usage.steps[index].access;
    Allocations& found = work != nullptr && keeps_generator_state(aligned.journal, *work) ? states : others;
    found.merge(access.reads);
    found.merge(access.writes);
  }
  for (size_t call = aligned.first_steady; !states.empty() && call < aligned.last(); ++call) {
    // Two regions with a copy of one state each would draw the same numbers.
    bool in_other_region = false;
    for (const journal::Event& event : aligned.between(call)) {
      if (const auto* begin = std::get_if<journal::CallBegin>(&event))
        in_other_region = begin->region != aligned.region.name;
      if (std::holds_alternative<journal::CallEnd>(event)) in_other_region = false;
      const auto* submission = std::get_if<journal::Submission>(&event);
      if (submission == nullptr) continue;
      for (const journal::Work& work : submission->work) {
        if (in_other_region || !keeps_generator_state(aligned.journal, work))
          others.insert(work.reached.begin(), work.reached.end());
      }
    }
  }
  states.erase_if([&](AllocationId id) { return others.contains(id) || aligned.journal.start.pools_on; });
  return states;
}

}  // namespace leapp::recover
