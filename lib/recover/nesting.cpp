#include "recover/nesting.h"

#include <algorithm>

#include "base/text.h"
#include "program/check.h"
#include "program/traversal.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using journal::DecisionKind;
using journal::DecisionWork;

/// A loop with this limit ends early only if its counter is filled with kEndLoop.
constexpr uint64_t kNoLimit = uint64_t{1} << 62;
constexpr uint32_t kEndLoop = 0x40404040;

/// An inferred loop may take this many times the trips that were seen, and never fewer than kLeastTripLimit.
constexpr uint64_t kTripMargin = 4;
constexpr uint64_t kLeastTripLimit = 100;

constexpr const char* kHandleRemedy =
    "pass each handle to its kernels as an argument, create one handle for each conditional node, and "
    "install nvdisasm if `leapp doctor` misses it";

Fill fill_words(BufferId buffer, uint32_t value, uint64_t count = 1) {
  return {.target = {buffer}, .value = value, .element_bytes = sizeof value, .columns = count};
}

}  // namespace

Block& BlockBuilder::current() {
  return open_.empty() ? capture_.region.call : open_.back().sides.at(open_.back().side);
}

void BlockBuilder::begin_step(size_t index) {
  const RecordedStep& step = steps_[index];
  close_to(step.nesting.depth);
  if (!open_.empty()) open_.back().side = step.nesting.side;
  if (step.work != nullptr && std::exchange(submission_, step.submission) != step.submission)
    add_conditions(index);
}

/// Each launch of a graph gets conditions of its own, which start from their handles' default values.
void BlockBuilder::add_conditions(size_t first_step) {
  conditions_.clear();
  for (size_t index = first_step; index < steps_.size() && steps_[index].submission == submission_; ++index) {
    const auto* decision = steps_[index].as<DecisionWork>();
    if (decision == nullptr || steps_[index].steering != nullptr) continue;
    const BufferId condition = capture_.add_buffer(BufferKind::kCondition, sizeof(uint32_t));
    if (!conditions_.emplace(decision->handle, condition).second)
      throw capture_.aligned.refuse(
          formatted("{} has the same handle as another node of its graph", capture_.aligned.describe(index)),
          kHandleRemedy);
    if (decision->initial) append(fill_words(condition, *decision->initial));
  }
}

void BlockBuilder::link_conditions(size_t index, Operation& operation) {
  auto* launch = std::get_if<Launch>(&operation.action);
  if (launch == nullptr) return;
  const Journal& journal = capture_.aligned.journal;
  const Kernel& kernel = journal.kernels[launch->kernel];
  if (!kernel.effects.analysed() && !conditions_.empty()) {
    const auto [entry, added] = sets_conditions_.try_emplace(kernel.module);
    if (added)
      entry->second = text_of(journal.modules[kernel.module].cubin.bytes()).find(kSetConditionalSymbol) !=
                      std::string_view::npos;
    if (!entry->second) return;
    throw capture_.aligned.refuse(
        formatted("{} may set a conditional handle, but which argument that is cannot be told, because {}",
                  capture_.aligned.describe(index), kernel.effects.unknown_because),
        kHandleRemedy);
  }
  for (const uint32_t word : kernel.effects.condition_words) {
    const auto handle = load<uint64_t>(launch->parameters, word);
    const auto condition = conditions_.find(handle);
    if (condition == conditions_.end() && handle == 0) continue;  // the kernel is told to set nothing
    if (condition == conditions_.end())
      throw capture_.aligned.refuse(formatted("{} sets a conditional handle that steers no node of its graph",
                                              capture_.aligned.describe(index)),
                                    kHandleRemedy);
    store(launch->parameters, word, uint64_t{0});
    launch->relocations.push_back({word, {condition->second}});
    operation.writes.push_back(condition->second);
  }
  std::ranges::sort(launch->relocations, {}, &Relocation::at);
  sort_unique(operation.writes);
}

Operation BlockBuilder::adopt_eager(size_t index, Operation operation) {
  operation.label = steps_[index].submission->label;
  operation = capture_.editor.adopt_eager(std::move(operation));
  for (Open& outer : open_) outer.operation.origin.eager.push_back(operation.number);
  return operation;
}

void BlockBuilder::add(size_t index, Operation operation) {
  if (!open_.empty() && steps_[index].download() != nullptr) {
    throw capture_.aligned.refuse(
        formatted("host dependence: {} is in a loop or a branch", capture_.aligned.describe(index)),
        "download after the loop or the branch");
  }
  link_conditions(index, operation);
  current().operations.add(adopt_eager(index, std::move(operation)));
}

void BlockBuilder::add_decision(size_t index) {
  const DecisionWork& decision = *steps_[index].as<DecisionWork>();
  const Flag flag = steps_[index].steering != nullptr
                        ? Flag{capture_.address_of(decision.flag), decision.flag_bytes}
                        : Flag{{conditions_.at(decision.handle)}};
  if (decision.kind == DecisionKind::kRetest) return add_retest(index, flag);
  if (open_.size() == kMaxNesting)
    throw capture_.aligned.refuse(
        formatted("{} is inside {} other loops and branches", capture_.aligned.describe(index), open_.size()),
        "nest fewer of them");
  open_.push_back({index, adopt_eager(index, {}), flag, std::vector<Block>(decision.sides)});
}

/// A loop has one flag. If each trip computes its own, all are copied to a buffer that the loop tests.
void BlockBuilder::add_retest(size_t index, const Flag& flag) {
  if (flag == open_.back().flag) {
    adopt_eager(index, {});  // the step still takes a number
    return;
  }
  Open loop = std::move(open_.back());
  open_.pop_back();
  const Address shared{capture_.add_buffer(BufferKind::kScratch, sizeof(uint64_t))};
  append(fill_words(shared.buffer, 0, 2));
  append(Copy{loop.flag.address, shared, {loop.flag.size_bytes}});
  if (flag.size_bytes < loop.flag.size_bytes)
    loop.sides.front().operations.add(capture_.editor.adopt(make_operation(fill_words(shared.buffer, 0, 2))));
  loop.flag = {shared, sizeof(uint64_t)};
  open_.push_back(std::move(loop));
  current().operations.add(adopt_eager(index, make_operation(Copy{flag.address, shared, {flag.size_bytes}})));
}

Block BlockBuilder::failing_body(const std::string& what) {
  const BufferId strayed = capture_.add_buffer(BufferKind::kScratch, sizeof(uint32_t));
  capture_.editor.append(make_operation(fill_words(strayed, 0)));
  guards_.push_back({{strayed}, {sizeof(uint32_t)}, Blob{Bytes(sizeof(uint32_t))}, what});
  Block body{{capture_.editor.adopt(make_operation(fill_words(strayed, 1)))}};
  // Without the missing work, the loops around it might never end.
  for (Open& outer : open_) {
    if (steps_[outer.step].as<DecisionWork>()->kind != DecisionKind::kWhile) continue;
    if (!outer.limit) outer.limit = {{capture_.add_buffer(BufferKind::kScratch, sizeof(uint64_t))}, kNoLimit};
    body.operations.add(
        capture_.editor.adopt(make_operation(fill_words(outer.limit->counter.buffer, kEndLoop, 2))));
  }
  return body;
}

Action BlockBuilder::finish_loop(Open& loop) {
  const HostSteering* steering = steps_[loop.step].steering;
  if (steering == nullptr) return While{.flag = loop.flag, .body = std::move(loop.sides.front())};
  if (steering->inferred) {
    if (!loop.limit) loop.limit = {{capture_.add_buffer(BufferKind::kScratch, sizeof(uint64_t))}};
    loop.limit->most_trips =
        capture_.max_trips.value_or(std::max(kTripMargin * steering->most_trips, kLeastTripLimit));
    capture_.risk(
        formatted("the host seems to repeat its work for as long as the flag that it downloads{} is {}, so "
                  "the model loops on that flag, and fails after {}; if the host "
                  "ever stops for another reason, the model will not",
                  short_site(steps_[loop.step].submission->site), steering->inverted == true ? "zero" : "set",
                  counted(loop.limit->most_trips, "trip")),
        "set that limit with --max-trips, or mark the loop with `annotate.loop` or `leapp_while`");
  }
  return While{loop.flag, steering->inverted == true, loop.limit, std::move(loop.sides.front())};
}

Action BlockBuilder::finish_branch(Open& branch) {
  const RecordedStep& step = steps_[branch.step];
  Branch result{branch.flag, step.as<DecisionWork>()->kind == DecisionKind::kSwitch, std::move(branch.sides)};
  if (step.steering == nullptr) return result;
  // A loop that never ran is a branch whose body is unknown, and whose other side is empty.
  result.sides.resize(2);
  for (size_t side = 0; side < step.steering->recorded.size(); ++side) {
    if (step.steering->recorded[side]) continue;
    const std::string test = *step.signature + short_site(step.submission->site);
    const char* value = (side == 0) != (step.steering->inverted == true) ? "set" : "zero";
    result.sides[side] = failing_body(formatted("{}, where the flag was never {}", test, value));
    capture_.warn(formatted(
        "no kept call found the flag {} at {}, so the model lacks that work and fails a call that needs it; "
        "trace calls that go both ways, with --calls, --every or --skip",
        value, test));
  }
  if (step.steering->inverted == true) std::swap(result.sides[0], result.sides[1]);
  if (result.sides.back().operations.empty()) result.sides.pop_back();
  return result;
}

void BlockBuilder::close() {
  Open closed = std::move(open_.back());
  open_.pop_back();
  const RecordedStep& step = steps_[closed.step];
  const bool loops = step.as<DecisionWork>()->kind == DecisionKind::kWhile &&
                     (step.steering == nullptr || step.steering->recorded.front());
  if (step.steering != nullptr && step.steering->never_repeated) {
    capture_.risk(formatted("the body after {}{} never ran twice{}, so leapp cannot tell whether the host "
                            "gives it the same arguments each time, as the model does",
                            step.signature, short_site(step.submission->site), loops ? " in a row" : ""),
                  "trace or watch calls that run it more often");
  }
  Operation operation = make_operation(loops ? finish_loop(closed) : finish_branch(closed));
  operation.number = closed.operation.number;
  operation.label = closed.operation.label;
  operation.origin = closed.operation.origin;
  current().operations.add(std::move(operation));
  if (!loops || step.steering == nullptr || !step.steering->inferred) return;
  // The loop was cut short if its flag still asks for another trip.
  Branch unfinished{closed.flag,
                    false,
                    {failing_body(formatted("the limit of {} on the loop{}",
                                            counted(closed.limit.value().most_trips, "trip"),
                                            short_site(step.submission->site)))}};
  if (step.steering->inverted == true) unfinished.sides.emplace(unfinished.sides.begin());
  append(std::move(unfinished));
}

void BlockBuilder::close_to(size_t depth) {
  while (open_.size() > depth) close();
  if (!open_.empty()) return;
  for (Guard& guard : std::exchange(guards_, {})) append(std::move(guard));
}

}  // namespace leapp::recover
