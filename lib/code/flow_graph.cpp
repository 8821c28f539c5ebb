#include "code/flow_graph.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace leapp {
namespace {

constexpr size_t kMaxNodes = 100'000;
constexpr uint32_t kInstructionBytes = 16;

bool is_control(const Decoded& decoded) {
  return decoded.role >= Role::kBranch && decoded.role <= Role::kExit && !decoded.instruction->guard.never();
}

class GraphBuilder {
 public:
  GraphBuilder(const Listing& listing, const std::vector<Decoded>& code) : listing_(listing), code_(code) {
    for (const auto& [name, index] : listing.labels) labelled_.insert(index);
    for (const Decoded& decoded : code) {
      if (decoded.role != Role::kMove && decoded.role != Role::kMultiplyAdd) continue;
      if (decoded.sources.back().kind == Operand::Kind::kInteger) moved_.insert(decoded.sources.back().value);
    }
  }

  std::vector<FlowNode> build() {
    node_at(0, {});
    for (size_t number = 0; number < nodes_.size(); ++number) {
      if (nodes_.size() > kMaxNodes) return {};
      link(number);
    }
    return std::move(nodes_);
  }

 private:
  using Calls = std::vector<size_t>;  ///< the call instructions that led here

  size_t node_at(size_t begin, const Calls& calls) {
    const auto [place, added] = numbers_.try_emplace({begin, calls}, nodes_.size());
    if (!added) return place->second;
    FlowNode node{.begin = begin, .end = begin + 1};
    while (node.end < code_.size() && !is_control(code_[node.end - 1]) && !labelled_.contains(node.end))
      ++node.end;
    if (!calls.empty()) node.return_address = code_[calls.back()].instruction->address + kInstructionBytes;
    nodes_.push_back(std::move(node));
    calls_.push_back(&place->first.second);
    return place->second;
  }

  void add_edge(size_t number, size_t begin, const Calls& calls, Predication holds) {
    if (begin >= code_.size()) {
      nodes_[number].problem = "it runs past the end of its code";
      return;
    }
    const size_t target = node_at(begin, calls);
    nodes_[number].edges.push_back({.target = target, .holds = holds});
  }

  void add_edge(size_t number, std::string_view label, const Calls& calls, Predication holds) {
    const auto found = listing_.labels.find(label);
    if (found == listing_.labels.end()) {
      nodes_[number].problem = formatted("it jumps to '{}', outside its own code", label);
      return;
    }
    add_edge(number, found->second, calls, holds);
  }

  /// The compiler also uses CALL as a plain jump, for which it sets no return address. Each RET is checked
  /// against the value in its register, so a wrong guess here cannot go unnoticed.
  void link_call(size_t number, size_t index, Calls calls) {
    const Instruction& call = *code_[index].instruction;
    const std::string_view label = call.operands[0].text;
    if (!label.starts_with(".L") || moved_.contains(call.address + kInstructionBytes)) {
      if (std::ranges::count(calls, index) > 0) {
        nodes_[number].problem = "it is recursive";
        return;
      }
      calls.push_back(index);
    }
    add_edge(number, label, calls, call.guard);
  }

  void link(size_t number) {
    const Calls& calls = *calls_[number];
    const size_t last = nodes_[number].end - 1;
    const Decoded& decoded = code_[last];
    const Instruction& instruction = *decoded.instruction;
    const bool calls_own_code = instruction.has("REL") && instruction.operands.size() == 1;
    if (!is_control(decoded) || (decoded.role == Role::kCall && !calls_own_code)) {
      add_edge(number, last + 1, calls, {});
      return;
    }
    // A second predicate, or a vote of the warp, leaves the guard open on both edges.
    const bool guard_decides =
        std::ranges::count(instruction.operands, Operand::Kind::kPredicate, &Operand::kind) == 0 &&
        (decoded.role != Role::kBranch || instruction.modifiers.empty());
    const Predication taken = guard_decides ? instruction.guard : Predication{};
    if (!guard_decides || !taken.always()) {
      add_edge(number, last + 1, calls,
               guard_decides ? Predication{taken.predicate, !taken.negated} : Predication{});
    }
    if (decoded.role == Role::kBranch) add_edge(number, instruction.operands.back().text, calls, taken);
    for (const std::string_view label : instruction.targets) add_edge(number, label, calls, taken);
    if (decoded.role == Role::kCall) link_call(number, last, calls);
    if (decoded.role == Role::kReturn && !calls.empty()) {
      add_edge(number, calls.back() + 1, Calls{calls.begin(), calls.end() - 1}, taken);
    }
  }

  const Listing& listing_;
  const std::vector<Decoded>& code_;
  std::set<size_t> labelled_;
  std::set<int64_t> moved_;  ///< every integer that is moved into a register
  std::map<std::pair<size_t, Calls>, size_t> numbers_;
  std::vector<FlowNode> nodes_;
  std::vector<const Calls*> calls_;
};

std::vector<FlowNode> in_reverse_post_order(std::vector<FlowNode> nodes) {
  std::vector<size_t> places(nodes.size());
  std::vector<bool> seen(nodes.size());
  std::vector<std::pair<size_t, size_t>> path{{0, 0}};  // each node with the number of edges followed
  seen[0] = true;
  for (size_t unplaced = nodes.size(); !path.empty();) {
    const auto [number, followed] = path.back();
    if (followed == nodes[number].edges.size()) {
      places[number] = --unplaced;
      path.pop_back();
      continue;
    }
    ++path.back().second;
    const size_t target = nodes[number].edges[followed].target;
    if (!seen[target]) path.emplace_back(target, 0);
    seen[target] = true;
  }
  std::vector<FlowNode> ordered(nodes.size());
  for (size_t number = 0; number < nodes.size(); ++number) {
    for (FlowEdge& edge : nodes[number].edges) edge.target = places[edge.target];
    ordered[places[number]] = std::move(nodes[number]);
  }
  return ordered;
}

}  // namespace

std::vector<FlowNode> build_flow_graph(const Listing& listing, const std::vector<Decoded>& code) {
  std::vector<FlowNode> nodes = GraphBuilder{listing, code}.build();
  if (nodes.empty()) return {};
  return in_reverse_post_order(std::move(nodes));
}

// Kosaraju's strongly connected components; the order of the nodes is that algorithm's first pass.
std::vector<size_t> outermost_loops(const std::vector<FlowNode>& graph) {
  std::vector<std::vector<size_t>> sources(graph.size());
  for (size_t number = 0; number < graph.size(); ++number) {
    for (const FlowEdge& edge : graph[number].edges) sources[edge.target].push_back(number);
  }
  std::vector<size_t> loops(graph.size(), kNoLoop);
  for (size_t head = 0; head < graph.size(); ++head) {
    if (loops[head] != kNoLoop) continue;
    for (std::vector<size_t> pending = sources[head]; !pending.empty();) {
      const size_t number = pending.back();
      pending.pop_back();
      if (number < head || loops[number] != kNoLoop) continue;
      loops[number] = head;
      pending.insert(pending.end(), sources[number].begin(), sources[number].end());
    }
  }
  return loops;
}

}  // namespace leapp
