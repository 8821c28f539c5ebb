#include <map>

#include "base/error.h"
#include "base/text.h"
#include "container/runtime_metadata.h"
#include "passes/prune.h"
#include "program/names.h"
#include "program/pipeline.h"

namespace leapp {
namespace {

/// Every spelling of every port. Where two ports share one, the earlier rule below wins.
std::map<std::string, PortRef> spellings_of(const Program& program) {
  std::map<std::string, PortRef> spellings;
  const auto add = [&](PortRef port, const std::string& name) {
    if (program.regions.size() == 1) spellings.emplace(name, port);
    spellings.emplace(program.regions[port.region].name + "/" + name, port);
  };
  const std::vector<PortRef> ports = all_ports(program);
  for (const PortRef port : ports) {
    if (port_at(program, port).role != PortRole::kInput) spellings.emplace(full_name(program, port), port);
  }
  for (const PortRef port : ports) {
    if (port_at(program, port).role != PortRole::kInput) add(port, port_at(program, port).name);
  }
  constexpr std::string_view kSuffix = "_out";
  for (const RegionId region : program.regions.ids()) {
    for (const auto& [name, port] : node_tensors(program.regions[region]).outputs) {
      add({region, port}, name);
      if (name.ends_with(kSuffix)) add({region, port}, name.substr(0, name.size() - kSuffix.size()));
    }
  }
  for (const PortRef port : ports) add(port, port_at(program, port).name);
  return spellings;
}

std::string choices(const Program& program) {
  std::vector<std::string> names;
  for (const PortRef ref : all_ports(program)) {
    const Port& port = port_at(program, ref);
    if (port.pruned || port.role == PortRole::kInput) continue;
    names.push_back(
        formatted("'{}'{}", full_name(program, ref), port.role == PortRole::kState ? " (state)" : ""));
  }
  return names.empty() ? "mark an output, and trace the program again" : "choose from " + joined(names);
}

std::set<PortRef> resolve(const Program& program, const std::vector<std::string>& names,
                          std::string_view verb) {
  const std::map<std::string, PortRef> spellings = spellings_of(program);
  std::set<PortRef> ports;
  for (const std::string& name : names) {
    const auto refusal = [&](const char* cause) {
      return Error{
          {.summary = formatted("cannot {} '{}'", verb, name), .cause = cause, .remedy = choices(program)}};
    };
    const auto found = spellings.find(name);
    if (found == spellings.end()) throw refusal("no output has that name");
    const Port& port = port_at(program, found->second);
    if (port.role == PortRole::kInput)
      throw refusal("it is an input, which stays exactly if an output needs it");
    if (port.pruned && verb == "keep") throw refusal("it has already been pruned from this trace");
    ports.insert(found->second);
  }
  return ports;
}

}  // namespace

PruneRoots select_roots(const Program& program, const PruneOptions& options) {
  if (!options.keep.empty() && !options.drop.empty()) {
    throw Error{{.summary = "cannot prune",
                 .cause = "both outputs to keep and outputs to drop were given",
                 .remedy = "use either --keep or --drop"}};
  }
  PruneRoots roots{resolve(program, options.keep, "keep"), resolve(program, options.drop, "drop")};
  if (!options.keep.empty()) return roots;
  for (const PortRef ref : all_ports(program)) {
    const Port& port = port_at(program, ref);
    const bool wanted = (port.role == PortRole::kOutput && !is_internal(program, ref)) ||
                        (port.role == PortRole::kState && options.drop.empty());
    if (wanted && !port.pruned && !roots.dropped.contains(ref)) roots.kept.insert(ref);
  }
  if (roots.kept.empty()) {
    throw Error{{.summary = "cannot prune",
                 .cause = "no output would be left",
                 .remedy = "name what should stay with --keep; " + choices(program)}};
  }
  return roots;
}

}  // namespace leapp
