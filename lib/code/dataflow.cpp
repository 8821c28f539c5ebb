// A forward dataflow that follows each address from the constant banks to the instructions that use it.
// Watching which buffers change while tracing is no alternative: a store that is seldom taken, or that writes
// the value already there, would go unseen.

#include "code/dataflow.h"

#include <algorithm>

#include "base/text.h"
#include "code/execution.h"
#include "code/flow_graph.h"
#include "code/memory_model.h"
#include "code/special_registers.h"

namespace leapp {
namespace {

// A count, where a clock would make the result differ from run to run.
constexpr uint64_t kMaxSteps = 50'000'000;

constexpr int kReturnValue = kFirstGeneral + 4;
constexpr int kFirstArgument = kFirstGeneral + 4;
constexpr const char* kFunctionPointers = "device function pointers";

/// What can be told without following the code, and so holds even where that fails.
void scan(const std::vector<Decoded>& code, uint32_t architecture, const ParameterLayout& parameters,
          Textures textures, Findings& findings) {
  for (const Decoded& decoded : code) {
    const Instruction& instruction = *decoded.instruction;
    if (decoded.role == Role::kUnknown) {
      findings.give_up(formatted("{} at {:#x} is an instruction, or a form of one, that leapp does not know",
                                 instruction.name, instruction.address));
    }
    note_special_registers(decoded, architecture, parameters, findings);
    if (decoded.role == Role::kAtomic) findings.uses_atomics = true;
    if (decoded.role == Role::kTexture && textures == Textures::kPossible) findings.refuse("texture objects");
    if (decoded.role == Role::kSurface) findings.refuse("surface objects");
    if (decoded.role == Role::kCall && instruction.has("REL") &&
        std::ranges::count(instruction.operands, Operand::Kind::kRegister, &Operand::kind) > 0) {
      findings.refuse(kFunctionPointers);
    }
  }
}

/// A handle is a small number, so only the code can show which parameter holds one. A model has handles of
/// its own, and must put them there.
void note_condition(const Execution& execution, Findings& findings) {
  const Value upper = execution.state.read(kFirstArgument, 1, execution.instruction().guard);
  const std::vector<Root>& roots = execution.table[upper.provenance];
  bool from_parameters = false;
  for (const Root& root : roots) {
    if (root.kind == Root::Kind::kObserved) continue;
    from_parameters = root.kind == Root::Kind::kWord && !root.loaded && !root.altered;
    if (!from_parameters) break;
    findings.condition_words.insert(root.index);
  }
  if (!from_parameters) findings.refuse("conditional handles that are not its own parameters");
}

/// Notes a call to a function outside the kernel's section, and says whether it returns.
bool call_by_name(std::string_view name, const Execution& execution, Findings& findings) {
  if (name == "__assertfail") return false;
  if (name == kSetConditionalSymbol) {
    note_condition(execution, findings);
  } else if (name == "malloc" || name == "free" ||
             name.find("aligned_device_malloc") != std::string_view::npos) {
    findings.refuse("device malloc");
  } else if (name.find("LaunchDevice") != std::string_view::npos || name.starts_with("cudaGraphLaunch")) {
    findings.refuse("device-side launches");
  } else if (name != "vprintf") {
    findings.give_up(formatted("it calls '{}', which is compiled separately", name));
  }
  return true;
}

class Analysis {
 public:
  Analysis(const Listing& listing, const ModuleLayout& module, const ParameterLayout& parameters)
      : listing_(listing), module_(module), parameters_(parameters) {
    code_.reserve(listing.instructions.size());
    for (const Instruction& instruction : listing.instructions) code_.push_back(decode(instruction));
    graph_ = build_flow_graph(listing, code_);
    entries_.resize(graph_.size());
  }

  Effects run(Textures textures) {
    const bool solved = !graph_.empty() && solve();

    // On the way to the solution an address can lack its provenance, so only one last visit counts.
    findings_ = {};
    decisions_.clear();
    scan(code_, module_.image.architecture(), parameters_, textures, findings_);
    if (!solved) findings_.give_up("its control flow is too large to follow");
    for (size_t number = 0; solved && number < graph_.size(); ++number) {
      if (entries_[number]) visit(number);
    }
    Effects effects = summarise(findings_, table_, module_, parameters_);
    effects.polls = effects.analysed() && polls();
    return effects;
  }

  /// Valid after `run`.
  std::vector<PointerStore> pointer_stores() const { return summarise_stores(findings_, table_, module_); }

 private:
  bool solve() {
    entries_[0].emplace(std::max(listing_.register_count, kReturnValue + 2), table_);
    do {
      for (size_t number = 0; number < graph_.size(); ++number) {
        if (entries_[number]) pending_.insert(number);
      }
      // Sweeping on, rather than back to a loop's head at once, lets changes gather before the next round.
      for (size_t next = 0; !pending_.empty(); ++next) {
        if (steps_ > kMaxSteps) return false;
        const auto found = pending_.lower_bound(next);
        next = pending_.extract(found == pending_.end() ? pending_.begin() : found).value();
        visit(next);
      }
    } while (memory_.take_growth());
    return true;
  }

  void visit(size_t number) {
    const FlowNode& node = graph_[number];
    ThreadState state = *entries_[number];
    steps_ += node.end - node.begin + 8 * node.edges.size();
    bool after_float_add = false;
    for (size_t index = node.begin; index < node.end; ++index) {
      const Execution execution{code_[index], state, table_, banks_};
      const Role role = execution.decoded.role;
      if (execution.instruction().guard.never()) continue;
      if (role >= Role::kStatus && role <= Role::kOpaque) {
        apply_arithmetic(execution);
      } else if (role >= Role::kBarrier && role <= Role::kTensorStore) {
        memory_.apply(execution, static_cast<uint32_t>(index), after_float_add);
      } else if (role >= Role::kBranch && role <= Role::kExit) {
        if (!apply_control(execution, number)) return;
      } else {
        execution.read_all(execution.decoded.sources);  // any operand may be a parameter
      }
      after_float_add |= role == Role::kFloatAdd && !execution.instruction().has("MMA");
    }
    if (!node.problem.empty()) findings_.give_up(node.problem);
    for (const FlowEdge& edge : node.edges) follow(edge, state);
  }

  void follow(const FlowEdge& edge, ThreadState state) {
    state.assume(edge.holds);
    std::optional<ThreadState>& entry = entries_[edge.target];
    if (!entry) {
      entry = std::move(state);
    } else if (!entry->merge(state)) {
      return;
    }
    pending_.insert(edge.target);
  }

  /// Says whether a thread can go on from here.
  bool apply_control(const Execution& execution, size_t number) {
    const Instruction& instruction = execution.instruction();
    const Provenance deciding =
        table_.changed(table_.unite(execution.state.read_predicate(instruction.guard.predicate),
                                    execution.read_all(execution.decoded.sources)),
                       Change::kOpaque);
    if (deciding != Provenance::kNone) decisions_[number] = deciding;

    if (execution.decoded.role == Role::kReturn) {
      const Value address = instruction.operands.empty() ? Value{} : execution.read(instruction.operands[0]);
      const auto expected = graph_[number].return_address;
      if (!expected ||
          (address.base == Value::Base::kAbsolute && !address.is(static_cast<int32_t>(*expected)))) {
        findings_.give_up(formatted("the return at {:#x} matches no call", instruction.address));
      }
    }
    if (execution.decoded.role != Role::kCall || instruction.has("REL")) return true;
    if (!apply_outside_call(execution)) {
      execution.state.assume({instruction.guard.predicate, !instruction.guard.negated});
      return !instruction.guard.always();
    }
    for (int part = 0; part < 2; ++part) execution.state.write(kReturnValue, part, instruction.guard, {});
    return true;
  }

  bool apply_outside_call(const Execution& execution) {
    const auto sources = execution.decoded.sources;
    if (sources.size() == 1 && sources[0].kind == Operand::Kind::kLabel) {
      return call_by_name(sources[0].text, execution, findings_);
    }
    const std::vector<Root>& targets =
        table_[sources.empty() ? Provenance::kNone : execution.read(sources[0], 1).provenance];
    bool named = false;
    bool returns = false;
    for (const Root& target : targets) {
      if (target.kind == Root::Kind::kFunction) {
        named = true;
        returns |= call_by_name(module_.image.symbols()[target.index].name, execution, findings_);
      } else if (target.kind != Root::Kind::kObserved) {
        findings_.refuse(kFunctionPointers);
      }
    }
    if (!named) findings_.refuse(kFunctionPointers);
    return returns || !named;
  }

  /// Whether a branch is in a loop with an observation that it depends on. That takes in more than the exits
  /// of loops, because a loop may end on a flag that an inner branch sets.
  bool polls() const {
    if (decisions_.empty()) return false;
    const std::vector<size_t> loops = outermost_loops(graph_);
    std::set<std::pair<size_t, size_t>> awaited;  // loops, each with an instruction that it depends on
    for (const auto& [number, deciding] : decisions_) {
      for (const Root& root : table_[deciding]) {
        if (loops[number] != kNoLoop && !findings_.retries.contains(root.index)) {
          awaited.emplace(loops[number], root.index);
        }
      }
    }
    for (size_t number = 0; number < graph_.size(); ++number) {
      const auto found = awaited.lower_bound({loops[number], graph_[number].begin});
      if (found != awaited.end() && *found < std::pair{loops[number], graph_[number].end}) return true;
    }
    return false;
  }

  const Listing& listing_;
  const ModuleLayout& module_;
  const ParameterLayout& parameters_;
  std::vector<Decoded> code_;
  std::vector<FlowNode> graph_;

  ProvenanceTable table_;
  Findings findings_;
  ConstantBanks banks_{module_, parameters_, table_, findings_};
  MemoryModel memory_{findings_};
  std::vector<std::optional<ThreadState>> entries_;  ///< by node; empty until one is reached
  std::set<size_t> pending_;
  std::map<size_t, Provenance> decisions_;  ///< by node, the observations that its branch depends on
  uint64_t steps_ = 0;
};

}  // namespace

Effects analyse_listing(std::string_view text, const ModuleLayout& module, const ParameterLayout& parameters,
                        std::vector<PointerStore>* stores, Textures textures) {
  const Listing listing = parse_listing(text);
  if (listing.instructions.empty()) return {.unknown_because = "nvdisasm showed no code for it"};
  Analysis analysis{listing, module, parameters};
  Effects effects = analysis.run(textures);
  if (stores != nullptr && effects.analysed()) *stores = analysis.pointer_stores();
  return effects;
}

std::string find_unsupported_register(std::string_view text, const ModuleLayout& module,
                                      const ParameterLayout& parameters) {
  Findings findings;
  const Listing listing = parse_listing(text);
  for (const Instruction& instruction : listing.instructions)
    note_special_registers(decode(instruction), module.image.architecture(), parameters, findings);
  return findings.unsupported;
}

}  // namespace leapp
