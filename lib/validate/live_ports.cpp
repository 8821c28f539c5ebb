#include "validate/live_ports.h"

#include <algorithm>

#include "base/text.h"

namespace leapp {
namespace {

using tap::MarkedPort;

std::string_view noun_for(PortRole role) {
  if (role == PortRole::kInput) return "an input";
  return role == PortRole::kOutput ? "an output" : "state";
}

bool needs_marker(const Port& port) { return !port.pruned && port.origin == PortOrigin::kDeclared; }

Error mismatch(const Region& region, const tap::Message& call, const std::string& cause) {
  std::vector<std::string> ports;
  for (const Port& port : region.ports) {
    if (needs_marker(port)) ports.push_back(formatted("'{}' {}", port.name, to_string(port.type)));
  }
  return Error{
      {.summary = formatted("the ports of call {} of '{}' do not match the model", call.call, region.name),
       .cause = formatted("{}; the model has {}", cause, joined(ports)),
       .remedy = "trace and export this program again; if the model was made with --port or --skip, "
                 "give the same options here; the inputs that --expose-scalars adds have no marker, so only "
                 "the cases can check such a model"}};
}

/// Tracing adds a suffix to an input and an output that are marked with one name.
std::string traced_name(const tap::Message& call, const MarkedPort& marked) {
  const auto has = [&](PortRole role) {
    return std::ranges::any_of(
        call.ports, [&](const MarkedPort& port) { return port.role == role && port.name == marked.name; });
  };
  if (marked.role == PortRole::kState || !has(PortRole::kInput) || !has(PortRole::kOutput))
    return marked.name;
  return marked.name + (marked.role == PortRole::kInput ? "_in" : "_out");
}

struct Renamed {
  std::string name;
  bool may_differ_in_type = false;
};

/// A new type also goes to the ports that edges join to the named one, so it applies to any port that has it.
Renamed apply_changes(const Region& region, const std::string& name, const std::vector<PortChange>& changes) {
  Renamed result{name};
  for (const PortChange& change : changes) {
    for (const std::string& old : {name + "=", formatted("{}/{}=", region.name, name)}) {
      if (change.names.starts_with(old) && change.names != old) result.name = change.names.substr(old.size());
    }
  }
  const auto port = std::ranges::find(region.ports, result.name, &Port::name);
  result.may_differ_in_type =
      port != region.ports.end() &&
      std::ranges::any_of(changes, [&](const PortChange& each) { return each.type == port->type; });
  return result;
}

}  // namespace

MarkedPorts match_ports(const Region& region, const tap::Message& call,
                        const std::vector<PortChange>& changes) {
  MarkedPorts matched(region.ports.size());
  for (const MarkedPort& marked : call.ports) {
    if (marked.is_generator) {
      for (const PortId id : region.ports.ids()) {
        const Port& port = region.ports[id];
        if (!port.pruned && port.generator && port.generator->name == marked.name &&
            port.type.size_bytes() == marked.before.size())
          matched[id] = &marked;
      }
      continue;
    }
    const auto [name, may_differ_in_type] = apply_changes(region, traced_name(call, marked), changes);
    const auto port = std::ranges::find(region.ports, name, &Port::name);
    const auto mismatch_as = [&](std::string_view what) {
      return mismatch(region, call, formatted("the program marks '{}' {}", marked.name, what));
    };
    if (port == region.ports.end())
      throw mismatch_as(formatted("as {}, and no port is called '{}'", noun_for(marked.role), name));
    if (port->pruned) continue;
    if (port->role != marked.role)
      throw mismatch_as(formatted("as {}, not as {}", noun_for(marked.role), noun_for(port->role)));
    if (may_differ_in_type ? port->type.size_bytes() != marked.type.size_bytes() : port->type != marked.type)
      throw mismatch_as(formatted("as {}, not as {}", to_string(marked.type), to_string(port->type)));
    if (std::exchange(matched.at(port - region.ports.begin()), &marked) != nullptr)
      throw mismatch_as("twice");
  }
  for (const PortId id : region.ports.ids()) {
    if (matched[id] == nullptr && needs_marker(region.ports[id]))
      throw mismatch(region, call, formatted("the program does not mark '{}'", region.ports[id].name));
  }
  return matched;
}

}  // namespace leapp
