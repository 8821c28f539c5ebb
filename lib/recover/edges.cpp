#include "recover/edges.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "program/editor.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "recover/ports.h"
#include "recover/producers.h"

namespace leapp::recover {
namespace {

using journal::MarkerRole;
using journal::PortMarker;

/// Adds an output that is a view of another port's result.
PortId add_view(const Program& program, Region& region, PortId of, const ValueView& view, const Port& input) {
  const Port whole = region.ports[of];
  Port port{.name = formatted("{}_as_{}", whole.name, input.name),
            .role = PortRole::kOutput,
            .type = input.type,
            .buffer = whole.role == PortRole::kState ? whole.next : whole.buffer,
            .origin = PortOrigin::kInternal};
  while (std::ranges::count(region.ports, port.name, &Port::name) != 0) port.name += '_';
  if (view != ValueView{0, {whole.type.size_bytes()}}) {
    RegionEditor editor{program, region, "edges"};
    const BufferId part =
        editor.add_buffer({.kind = BufferKind::kPort, .size_bytes = input.type.size_bytes()});
    editor.append(
        make_operation(Copy{{std::exchange(port.buffer, part), view.offset_bytes}, {part}, view.gather}));
    editor.finish();
  }
  for (Case& each : region.cases) each.values.add({.after = gathered(each.values[of].after, view)});
  return region.ports.add(std::move(port));
}

class EdgeFinder {
 public:
  EdgeFinder(const Journal& journal, const std::vector<RegionCalls>& regions, Program& program)
      : regions_(regions), program_(program), producers_(journal, regions) {
    for (const RegionCalls& region : regions) ports_.add(find_ports(region).of_marker);
    for (const journal::Event& event : journal.events) {
      if (const auto* lead = std::get_if<journal::RegionLead>(&event))
        leads_[{lead->region, lead->other}].insert(lead->lead);
    }
  }

  void run() {
    if (leads_.empty()) return;  // an older recording, which did not follow data between regions
    for (const RegionId id : program_.regions.ids()) {
      check_alternation(id);
      for (const RecordedStep& step : calls(id).back().steps) {
        if (step.marker != nullptr && step.marker->role == MarkerRole::kInput && !step.marker->value.empty())
          find_edge_to({id, ports_[id].at(step.marker)}, *step.marker);
      }
    }
  }

 private:
  const std::vector<Call>& calls(RegionId id) const { return regions_[index_of(id)].calls; }
  const std::string& name(RegionId id) const { return program_.regions[id].name; }
  void warn(RegionId id, std::string text) { program_.regions[id].notes.push_back({true, std::move(text)}); }

  PortRef port_of(RegionId id, const PortMarker& marker) const {
    return {id, ports_[id].at(calls(id).back().marker(marker.role, marker.name))};
  }

  std::string name_of(RegionId id, const PortMarker& marker) const {
    return formatted("'{}/{}'", name(id), marker.name);
  }

  /// Whether the two took turns throughout, the earlier one first.
  bool in_step(RegionId one, RegionId other) const {
    const auto always = [&](RegionId region, RegionId compared, int64_t lead) {
      const auto seen = leads_.find({name(region), name(compared)});
      return seen == leads_.end() || seen->second == std::set{lead};
    };
    const auto [earlier, later] = std::minmax(one, other);
    return always(earlier, later, -1) && always(later, earlier, 0);
  }

  void check_alternation(RegionId id) {
    for (const RegionId other : program_.regions.ids()) {
      if (other >= id || in_step(other, id)) continue;
      return warn(
          id, formatted("it is not called once after each call of '{}', so no edge joins the two. A step of "
                        "the model runs every region once; to run them apart, export with --yaml and "
                        "use each region's own model",
                        name(other)));
    }
  }

  /// The call whose results an edge would bring to this one. Null if it was not kept.
  const Call* feeding_call(RegionId from, RegionId to, const Call& call) const {
    const auto found = std::ranges::find(calls(from), call.number - (from < to ? 0 : 1), &Call::number);
    return found != calls(from).end() ? &*found : nullptr;
  }

  bool varies(RegionId id, const PortMarker& input) const {
    return std::ranges::any_of(calls(id), [&](const Call& call) {
      return call.marker(input.role, input.name)->value != input.value;
    });
  }

  /// Why an edge from that producer would not give what eager gave; empty if it would.
  std::string obstacle(RegionId id, const PortMarker& input, const Producer& producer) const {
    if (!in_step(id, producer.region)) return "the two regions do not take turns";
    for (const Call& call : calls(id)) {
      const Call* feeding = feeding_call(producer.region, id, call);
      if (feeding == nullptr && producer.region > id) continue;
      const PortMarker& marker = *call.marker(input.role, input.name);
      const PortMarker* result =
          feeding != nullptr ? feeding->marker(producer.marker->role, producer.marker->name) : nullptr;
      // Nothing is followed until a second region has been seen.
      if (&call == &calls(id).front() && result != nullptr &&
          gathered(result->value, producer.view) == marker.value)
        continue;
      const std::optional<Producer> found = producers_.producer_of(call, marker);
      if (found && found->marker == result && found->view == producer.view) continue;
      return formatted("call {} did not take the same part of its latest value{}", call.number,
                       &call == &calls(id).front() ? "; if only the first calls differ, raise --skip" : "");
    }
    // A setting that a later region merely hands back would become a loop that no caller can change.
    return producer.region > id && !varies(id, input) ? "it never changed, so it may as well be a setting"
                                                      : "";
  }

  void connect(PortRef to, const Producer& producer) {
    PortRef from = port_of(producer.region, *producer.marker);
    const Port& input = port_at(program_, to);
    const Port& result = port_at(program_, from);
    if (result.role != PortRole::kOutput || result.type != input.type ||
        producer.view != ValueView{0, {input.type.size_bytes()}})
      from.port = add_view(program_, program_.regions[from.region], from.port, producer.view, input);
    Region& region = program_.regions[to.region];
    if (is_feedback(program_.edges.emplace_back(Edge{from, to})))
      region.buffers[input.buffer].initial = region.cases.front().values[to.port].before;
  }

  std::string describe(const IndirectProducer& indirect, const std::string& target) const {
    const std::string from = indirect.marker != nullptr ? name_of(indirect.region, *indirect.marker)
                                                        : formatted("region '{}'", name(indirect.region));
    if (!indirect.work.empty())
      return formatted("unmarked GPU work carries data from {} to {}, ending with {}", from, target,
                       indirect.work);
    return indirect.marker != nullptr
               ? formatted("{} shares memory with {}, but is no view of it", target, from)
               : formatted("{} may write {}, and does not mark it as an output", from, target);
  }

  /// A result of another region that had the input's value in every call.
  std::optional<PortRef> output_with_same_values(RegionId id, const PortMarker& input) const {
    for (const PortRef other : all_ports(program_)) {
      if (other.region == id || port_at(program_, other).role != PortRole::kOutput) continue;
      const std::vector<Case>& results = program_.regions[other.region].cases;
      const auto is_among_results = [&](const Call& call) {
        const Blob& value = call.marker(input.role, input.name)->value;
        return std::ranges::any_of(results,
                                   [&](const Case& each) { return each.values[other.port].after == value; });
      };
      if (std::ranges::all_of(calls(id) | std::views::drop(1), is_among_results)) return other;
    }
    return std::nullopt;
  }

  void find_edge_to(PortRef port, const PortMarker& input) {
    const RegionId id = port.region;
    const std::string target = formatted("input '{}'", port_at(program_, port).name);
    for (const Call& call : calls(id) | std::views::reverse) {
      const PortMarker& marker = *call.marker(input.role, input.name);
      if (const std::optional<Producer> producer = producers_.producer_of(call, marker)) {
        const std::string from = name_of(producer->region, *producer->marker);
        const std::string why = producer->region == id
                                    ? "what a region leaves for itself is carried only as state"
                                    : obstacle(id, input, *producer);
        if (why.empty()) return connect(port, *producer);
        return warn(id, formatted("in call {}, {} came from {}, but it stays an input: {}", call.number,
                                  target, from, why));
      }
      if (const std::optional<IndirectProducer> indirect = producers_.indirect_producer_of(call, marker))
        return warn(id,
                    describe(*indirect, target) + "; it stays an input, and the model lacks what made it");
    }
    if (const std::optional<PortRef> other = output_with_same_values(id, input); other && varies(id, input)) {
      warn(id, formatted("{} had the values of '{}', but stays an input: they passed through the host, or "
                         "through work that could not be followed",
                         target, full_name(program_, *other)));
    }
  }

  const std::vector<RegionCalls>& regions_;
  Program& program_;
  ProducerSearch producers_;
  Table<RegionId, std::map<const PortMarker*, PortId>> ports_;  ///< of each region's last call
  std::map<std::pair<std::string, std::string>, std::set<int64_t>> leads_;
};

}  // namespace

void add_edges(const Journal& journal, const std::vector<RegionCalls>& regions, Program& program) {
  EdgeFinder{journal, regions, program}.run();
}

}  // namespace leapp::recover
