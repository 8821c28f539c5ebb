#include "validate/live_checker.h"

#include <algorithm>

#include "base/text.h"
#include "container/cases_file.h"
#include "passes/unused.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "validate/case_runner.h"
#include "validate/snapshot.h"
#include "validate/spread.h"
#include "validate/tolerance.h"

namespace leapp {

/// The values of one port in its region's latest call.
struct LiveChecker::PortState {
  Port port;                           ///< its spread is that of this call, if that was measured
  std::optional<Spread> usual_spread;  ///< the model's, or else zero once the port has been seen to vary
  Bytes model_before;
  Bytes model_after;  ///< before the first call, this is the initial value of a state
  std::optional<Bytes> program_after;
  LivePort totals;

  void add_to_totals(const PortResult& result) {
    totals.outcome =
        totals.outcome == Outcome::kSkipped ? result.outcome : std::max(totals.outcome, result.outcome);
    totals.largest_error = std::max(totals.largest_error, result.comparison.absolute_error.max);
  }
};

struct LiveChecker::RegionState {
  RegionState(Program alone, int device)
      : session(std::make_shared<const Model>(std::move(alone), LoadOptions{.device = device})),
        runner(session) {
    const Region& region = session.model().region();
    for (const auto& [id, kernel] : order_dependent_ports(session.model().program(), region)) {
      if (!region.ports[id].spread) steady_so_far.push_back(id);
    }
    if (!steady_so_far.empty() ||
        std::ranges::any_of(region.ports, [](const Port& port) { return port.spread.has_value(); }))
      start.emplace(session);
    for (const BufferId id : region.buffers.ids()) {
      if (region.buffers[id].kind == BufferKind::kPersistent) persistent.push_back(id);
    }
  }
  RegionState(const RegionState&) = delete;
  RegionState& operator=(const RegionState&) = delete;

  ~RegionState() {
    const CurrentContext current{session.model().context()};
    start.reset();
  }

  Session session;
  CaseRunner runner;
  std::vector<PortId> steady_so_far;  ///< order-dependent ports that have not been seen to vary
  uint64_t disturbed_calls = 0;       ///< those that only a disturbed measurement explained
  int probes_left = 8;                ///< how many more inexact calls are repeated to see whether those do
  std::vector<BufferId> persistent;
  std::optional<Snapshot> start;  ///< in an order-dependent region, `persistent` as the latest call found it
  Table<PortId, PortState> ports;
  uint64_t latest_call = 0;
  bool has_results = false;  ///< false before the first call, and after a dropped one
  LiveRegion totals;
};

namespace {

constexpr const char* kTraceAgain =
    "if the program has changed, trace and export it again; if its host code chose other work or other "
    "arguments in this call, move that choice to the GPU or mark it as an input";

bool has_undeclared_state(const Region& region) {
  return std::ranges::any_of(region.ports, [](const Port& port) {
    return !port.pruned && port.origin == PortOrigin::kFoundState && !port.generator;
  });
}

}  // namespace

LiveChecker::LiveChecker(const Program& program, LiveOptions options)
    : program_(program), options_(std::move(options)) {
  for (const RegionId id : program.regions.ids()) {
    regions_.add(std::make_unique<RegionState>(extract_region(program, id), options_.device));
    regions_.back()->totals.name = program.regions[id].name;
  }
  for (const PortRef ref : all_ports(program)) {
    const Port& port = port_at(program, ref);
    PortState& state = regions_[ref.region]->ports.emplace_back();
    state.port = port;
    state.usual_spread = port.spread;
    state.totals = {full_name(program, ref), port.role, port.type};
    if (is_carried(program, ref)) state.model_after = initial_value(program, ref).bytes();
  }
}

LiveChecker::~LiveChecker() = default;

LiveChecker::PortState& LiveChecker::state_of(PortRef port) const {
  return regions_[port.region]->ports[port.port];
}

RegionId LiveChecker::region_named(const std::string& name) const {
  const auto region = std::ranges::find(program_.regions, name, &Region::name);
  if (region != program_.regions.end()) return static_cast<RegionId>(region - program_.regions.begin());
  throw Error{{.summary = "cannot check the program's call",
               .cause = formatted("the model has no region '{}'", name),
               .remedy = "trace and export this program again"}};
}

Device LiveChecker::device() const { return regions_.front()->session.model().context().device(); }

void LiveChecker::drop(const std::string& region) {
  RegionState& state = *regions_[region_named(region)];
  ++state.totals.dropped_calls;
  state.has_results = false;
}

PortResult LiveChecker::compare_result(PortRef port, const Bytes& expected, const Bytes& actual) const {
  const LivePort& named = state_of(port).totals;
  PortResult result{named.name, named.role, named.type, Outcome::kFailed,
                    compare_values(state_of(port).port, expected, actual, options_.tolerance)};
  if (result.comparison.verdict == Verdict::kExact) result.outcome = Outcome::kExact;
  if (result.comparison.verdict == Verdict::kWithinTolerance) result.outcome = Outcome::kWithinTolerance;
  return result;
}

/// The model passes an output straight to the later region, so the program must have done the same. If it has
/// not, the difference belongs to the earlier region's call: its output is not what the later region got.
std::optional<LiveDifference> LiveChecker::check_edges_into(RegionId id, const MarkedPorts& marked) {
  for (const Edge& edge : program_.edges) {
    const RegionState& source = *regions_[edge.from.region];
    if (edge.to.region != id || is_feedback(edge) || !source.has_results) continue;
    const Bytes& received = marked[edge.to.port]->before;
    const PortResult result = compare_result(edge.from, received, state_of(edge.from).model_after);
    state_of(edge.to).add_to_totals(result);
    if (!state_of(edge.from).program_after) state_of(edge.from).add_to_totals(result);
    if (result.outcome != Outcome::kFailed) continue;
    state_of(edge.from).program_after = received;
    return LiveDifference{
        {.region = source.totals.name,
         .call = source.latest_call,
         .outcome = Outcome::kFailed,
         .ports = {result}},
        {.code = ExitCode::kDiffers,
         .summary = formatted("the edge from '{}' to '{}' differs from the program after call {}",
                              result.name, full_name(program_, edge.to), source.latest_call),
         .cause = describe_difference(result),
         .remedy = "the program changes the value between the two regions; move that work into a region, and "
                   "trace and export it again"}};
  }
  return std::nullopt;
}

/// `source` is the port whose result `port` carries on: the state itself, or the output that feeds back.
bool LiveChecker::was_changed_by_program(PortRef port, PortRef source, const Bytes& value) const {
  const PortState& left = state_of(source);
  if (left.program_after) return value != *left.program_after;
  // The source is a view that no marker names, so the model's result has to stand in for the program's.
  return compare_result(port, value, left.model_after).outcome == Outcome::kFailed;
}

/// Sets what the model gets for an input or a state: its own earlier result, or the program's value.
void LiveChecker::choose_start(PortRef port, const tap::MarkedPort* marked) {
  PortState& state = state_of(port);
  RegionState& region = *regions_[port.region];
  const Edge* edge = edge_into(program_, port);
  const PortRef source = edge != nullptr ? edge->from : port;
  bool takes_programs_value = options_.resync || state_of(source).port.spread || state.port.generator;
  if (marked == nullptr) {
    const std::optional<PortId> output =
        takes_programs_value && region.has_results ? state.port.shown_by : std::nullopt;
    state.model_before =
        output ? region.ports[*output].program_after.value_or(state.model_after) : state.model_after;
    if (state.model_before != state.model_after)
      region.runner.set_state(port.port, Blob::copy_of(state.model_before));
    return;
  }
  if (!is_carried(program_, port)) {
    takes_programs_value |= edge == nullptr || !regions_[source.region]->has_results;
  } else if (region.totals.calls == 0 || regions_[source.region]->totals.calls == 0) {
    state.totals.loaded_at_start |= marked->before != state.model_after;
    takes_programs_value = true;
  } else if (was_changed_by_program(port, source, marked->before)) {
    ++state.totals.resets;
    takes_programs_value = true;
  }
  state.model_before = takes_programs_value ? marked->before : state_of(source).model_after;
  if (marked->role == PortRole::kState && state.model_before != state.model_after)
    region.runner.set_state(port.port, Blob::copy_of(state.model_before));
}

void LiveChecker::run_model(RegionId id, bool stepwise) {
  RegionState& region = *regions_[id];
  std::vector<const void*> inputs;
  inputs.reserve(region.session.inputs().size());
  for (const PortId input : region.session.inputs())
    inputs.push_back(region.ports[input].model_before.data());
  if (stepwise) {
    region.session.begin_call(inputs, region.session.stream());
    for (const OperationId operation : region.session.model().region().call.operations.ids()) {
      region.session.issue(operation, region.session.stream());
      leapp::check(driver().cuStreamSynchronize(region.session.stream()), "repeat a call");
    }
    region.runner.end_stepwise();
  } else {
    region.runner.run(inputs);
  }
  for (const PortId port : region.ports.ids()) {
    PortState& state = region.ports[port];
    if (state.port.pruned || state.port.role == PortRole::kInput) continue;
    state.model_after = region.runner.value(port);
  }
}

/// Repeats the latest call. Its spread may be far beyond that of the traced calls, as when a body has landed.
///
/// One graph that is launched again and again tends to keep its order of threads, and a solver on the edge of
/// another iteration then always falls to one side. A `disturbed` measurement takes turns among new graphs of
/// each schedule, and launches one at a time as eager makes them.
void LiveChecker::measure_spreads(RegionId id, bool disturbed) {
  const size_t repeats = disturbed ? 129 : 32;  // the last has the default schedule
  RegionState& region = *regions_[id];
  for (const PortId port : region.steady_so_far)
    region.ports[port].port.spread = {region.ports[port].port.type.dtype};
  const Table<PortId, PortState> first = region.ports;
  for (size_t repeat = 0; repeat < repeats; ++repeat) {
    const size_t turn = repeat % (kVariedSchedules.size() + 1);
    if (disturbed) region.session.set_schedule(kVariedSchedules.at(turn % kVariedSchedules.size()));
    region.start.value().restore();
    for (const PortId state : region.session.states()) {
      if (!first[state].port.pruned) region.runner.set_state(state, Blob::copy_of(first[state].model_before));
    }
    run_model(id, disturbed && turn == kVariedSchedules.size());
    for (const PortId port : first.ids()) {
      PortState& state = region.ports[port];
      if (state.port.spread && !state.port.pruned)
        widen_spread(state.port, first[port].model_after, state.model_after);
    }
  }
  const bool varies = std::ranges::any_of(
      region.steady_so_far, [&](PortId port) { return region.ports[port].port.spread.value().size > 0; });
  for (const PortId port : region.steady_so_far) {
    PortState& state = region.ports[port];
    if (varies) state.usual_spread = {state.port.type.dtype};
    if (!varies) state.port.spread.reset();
  }
  if (varies) region.steady_so_far.clear();
}

void LiveChecker::judge(RegionId id, const MarkedPorts& marked, CaseResult& result) const {
  result.outcome = Outcome::kExact;
  result.ports.clear();
  for (const PortId port : marked.ids()) {
    const PortState& state = state_of({id, port});
    if (state.port.pruned || state.port.role == PortRole::kInput || marked[port] == nullptr) continue;
    // The model's port has skipped the draws of other regions, which the program has yet to make.
    if (state.port.generator && state.port.generator->lead) continue;
    result.ports.push_back(compare_result({id, port}, marked[port]->after, state.model_after));
    result.outcome = std::max(result.outcome, result.ports.back().outcome);
  }
}

void LiveChecker::run(RegionId id, const MarkedPorts& marked, CaseResult& result) {
  RegionState& region = *regions_[id];
  const CurrentContext current{region.session.model().context()};
  for (PortState& state : region.ports) state.port.spread = state.usual_spread;
  if (region.start) region.start->take(region.persistent);
  run_model(id);
  judge(id, marked, result);
  const bool probes =
      result.outcome != Outcome::kExact && !region.steady_so_far.empty() && region.probes_left > 0;
  if (probes) --region.probes_left;
  if ((probes || result.outcome == Outcome::kFailed) && region.start && !options_.tolerance.exact) {
    measure_spreads(id, false);
    judge(id, marked, result);
    // Few calls lie on an edge. If many need another schedule to agree, the model's own is at fault.
    if (result.outcome == Outcome::kFailed && region.disturbed_calls++ < 2 + region.totals.calls / 50) {
      measure_spreads(id, true);
      judge(id, marked, result);
    }
  }
  auto next = result.ports.begin();
  for (PortState& state : region.ports) {
    if (next != result.ports.end() && next->name == state.totals.name) state.add_to_totals(*next++);
  }
}

std::optional<LiveDifference> LiveChecker::check(const tap::Message& call) {
  const RegionId id = region_named(call.region);
  RegionState& region = *regions_[id];
  const MarkedPorts marked = match_ports(program_.regions[id], call, options_.port_changes);
  if (std::optional<LiveDifference> difference = check_edges_into(id, marked)) return difference;
  for (const PortId port : marked.ids()) {
    const Port& described = program_.regions[id].ports[port];
    if (!described.pruned && described.role != PortRole::kOutput) choose_start({id, port}, marked[port]);
  }
  for (const PortId port : marked.ids()) {
    if (!region.ports[port].port.pruned && marked[port] != nullptr)
      region.ports[port].program_after = marked[port]->after;
  }
  ++region.totals.calls;
  region.latest_call = call.call;
  region.has_results = true;
  CaseResult result{.region = call.region, .call = call.call};
  try {
    run(id, marked, result);
  } catch (const Error& error) {
    // A failed guard and a fault both have this code.
    if (error.problem().code != ExitCode::kDiffers) throw;
    result.outcome = Outcome::kFailed;
    result.problem = error.problem();
  }
  if (result.outcome == Outcome::kExact) ++region.totals.exact_calls;
  if (result.outcome != Outcome::kFailed) return std::nullopt;
  return explain(id, marked, std::move(result));
}

/// Runs the latest call again, with the program's values in place of those that the model carried.
bool LiveChecker::agrees_from_programs_values(RegionId id, const MarkedPorts& marked) {
  RegionState& region = *regions_[id];
  const auto start_of = [&](PortId port) -> const Bytes& {
    return marked[port] != nullptr ? marked[port]->before : region.ports[port].model_before;
  };
  if (std::ranges::all_of(marked.ids(),
                          [&](PortId port) { return start_of(port) == region.ports[port].model_before; }))
    return false;
  std::vector<const void*> inputs;
  inputs.reserve(region.session.inputs().size());
  for (const PortId input : region.session.inputs()) inputs.push_back(start_of(input).data());
  try {
    for (const PortId state : region.session.states())
      region.runner.set_state(state, Blob::copy_of(start_of(state)));
    region.runner.run(inputs);
    return std::ranges::none_of(marked.ids(), [&](PortId port) {
      return marked[port] != nullptr && marked[port]->role != PortRole::kInput &&
             compare_result({id, port}, marked[port]->after, region.runner.value(port)).outcome ==
                 Outcome::kFailed;
    });
  } catch (const Error&) {
    return false;  // The difference has been found already, and this run could only have explained it.
  }
}

LiveDifference LiveChecker::explain(RegionId id, const MarkedPorts& marked, CaseResult result) {
  LiveDifference difference{std::move(result), {.code = ExitCode::kDiffers}};
  const CaseResult& call = difference.call;
  Problem& problem = difference.problem;
  const std::string which = formatted("call {} of '{}'", call.call, call.region);
  if (call.problem) {
    problem.summary = "the model failed in " + which;
    problem.cause = call.problem->summary + ": " + call.problem->cause;
    problem.remedy = call.problem->remedy;
    return difference;
  }
  problem.summary = which + " differs from the program";
  problem.cause = describe_difference(*std::ranges::find(call.ports, Outcome::kFailed, &PortResult::outcome));
  problem.remedy = kTraceAgain;
  difference.is_drift = agrees_from_programs_values(id, marked);
  if (difference.is_drift) {
    problem.cause +=
        "; the call agrees if it starts from the program's own values, so earlier errors that were each "
        "within the tolerance have added up";
    problem.remedy =
        "find the first inexact call with --exact; if the program's kernels add floats in no fixed order, "
        "check each call by itself with --resync";
  } else if (has_undeclared_state(program_.regions[id])) {
    problem.remedy =
        "the model has state that no marker declares, which cannot follow the program's resets or dropped "
        "calls: declare it, and repeat any --skip that it was traced with. Otherwise, " +
        problem.remedy;
  }
  return difference;
}

Case LiveChecker::latest_case(RegionId region) const {
  Case result{regions_[region]->latest_call};
  for (const PortId id : program_.regions[region].ports.ids()) {
    const Port& port = program_.regions[region].ports[id];
    const PortState& state = state_of({region, id});
    PortValues& values = result.values.emplace_back();
    if (port.pruned) continue;
    if (port.role != PortRole::kOutput) values.before = Blob::copy_of(state.model_before);
    if (port.role == PortRole::kInput) continue;
    Bytes after = state.program_after.value_or(state.model_after);
    after.resize(port.type.size_bytes());  // a model that fails in its first call has given no result
    values.after = Blob{std::move(after)};
  }
  return result;
}

std::vector<LiveRegion> LiveChecker::summary() const {
  std::vector<LiveRegion> regions;
  regions.reserve(regions_.size());
  for (const auto& region : regions_) regions.push_back(region->totals);
  for (const PortRef ref : all_ports(program_)) {
    const Port& port = port_at(program_, ref);
    if (!port.pruned && (port.role != PortRole::kInput || edge_into(program_, ref) != nullptr))
      regions[index_of(ref.region)].ports.push_back(state_of(ref).totals);
  }
  return regions;
}

}  // namespace leapp
