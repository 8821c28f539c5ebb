#include "passes/name_ports.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "program/check.h"
#include "program/names.h"

namespace leapp {
namespace {

Error bad_change(const std::string& text, std::string cause, std::string remedy) {
  return Error{{.summary = formatted("cannot use --port '{}'", text),
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

/// "float32[4,3]", or "float32[]" or "float32" for a scalar.
std::optional<TensorType> parse_type(std::string text) {
  std::erase(text, ' ');
  const size_t open = std::min(text.find('['), text.size());
  const std::optional<Dtype> dtype = parse_dtype(text.substr(0, open));
  if (!dtype || (open < text.size() && !text.ends_with(']'))) return std::nullopt;
  TensorType type{*dtype};
  const char* end = text.data() + text.size() - 1;
  for (const char* at = text.data() + std::min(open + 1, text.size()); at < end; ++at) {
    const auto [stop, error] = std::from_chars(at, end, type.shape.emplace_back());
    if (error != std::errc{} || (stop != end && *stop != ',')) return std::nullopt;
    at = stop;
  }
  return type.is_valid() ? std::optional{type} : std::nullopt;
}

struct Resolved {
  PortRef port;
  std::string name;  ///< empty if it stays
};

/// The names that find a port. Found state also answers to `stateN`, as it would be called without a name.
std::vector<std::string> names_of(const Program& program, PortRef ref) {
  const Region& region = program.regions[ref.region];
  std::vector<std::string> names{full_name(program, ref), region.name + "/" + region.ports[ref.port].name};
  if (region.ports[ref.port].origin != PortOrigin::kFoundState) return names;
  const std::string numbered =
      formatted("state{}",
                std::ranges::count_if(std::span{region.ports}.first(index_of(ref.port)),
                                      [](const Port& port) { return port.origin != PortOrigin::kDeclared; }));
  if (std::ranges::count(region.ports, numbered, &Port::name) != 0) return names;
  names.push_back(region.name + "/" + numbered);
  if (program.regions.size() == 1) names.push_back(numbered);
  return names;
}

std::string remedy_of_choices(const Program& program) {
  std::vector<std::string> choices;
  for (const PortRef ref : all_ports(program)) choices.push_back(formatted("'{}'", full_name(program, ref)));
  return "choose from " + joined(choices);
}

std::optional<Resolved> look_up(const Program& program, const std::string& names) {
  std::optional<Resolved> found;
  for (const PortRef ref : all_ports(program)) {
    for (const std::string& old : names_of(program, ref)) {
      if (!names.starts_with(old + "=")) continue;
      const std::string rest = names.substr(old.size() + 1);
      if (!found || rest.size() < found->name.size()) found = {ref, rest};
    }
  }
  return found;
}

Resolved resolve(const Program& program, const std::string& names) {
  const std::optional<Resolved> found = look_up(program, names);
  if (!found) {
    throw bad_change(names, formatted("no port is called '{}'", names.substr(0, names.find('='))),
                     remedy_of_choices(program));
  }
  if (found->name.size() > kMaxNameBytes || !is_utf8(found->name)) {
    throw bad_change(names, "the new name is too long, or is not UTF-8",
                     formatted("give a UTF-8 name of at most {} bytes", kMaxNameBytes));
  }
  return *found;
}

/// The port, and all that carry the same value along edges.
std::set<PortRef> joined_to(const Program& program, PortRef port) {
  for (const Edge& edge : program.edges) {
    if (edge.to == port) port = edge.from;
  }
  std::set<PortRef> ports{port};
  for (const Edge& edge : program.edges) {
    if (edge.from == port) ports.insert(edge.to);
  }
  return ports;
}

void retype(Program& program, PortRef ref, const PortChange& change, std::set<PortRef>& retyped) {
  const TensorType& type = *change.type;
  const uint64_t size_bytes = port_at(program, ref).type.size_bytes();
  if (type.size_bytes() != size_bytes) {
    throw bad_change(
        change.names,
        formatted("the port has {} bytes, and {} has {}", size_bytes, to_string(type), type.size_bytes()),
        size_bytes % size_of(type.dtype) == 0
            ? formatted("give a shape of {}", counted(size_bytes / size_of(type.dtype), "element"))
            : "give a type whose elements fill it exactly");
  }
  for (const PortRef each : joined_to(program, ref)) {
    Port& port = program.regions[each.region].ports[each.port];
    if (!retyped.insert(each).second && port.type != type) {
      throw bad_change(
          change.names,
          formatted("an edge joins it to a port that was given the type {}", to_string(port.type)),
          "give both ends one type, or give it to only one");
    }
    if (port.type.shape != type.shape) port.meaning.element_names.clear();
    port.type = type;
  }
}

PortChange parse_port_change(const std::string& text) {
  constexpr const char* kForms =
      "write OLD=NAME or OLD=NAME:float32[4,3]; the types are bool, int8 to int64, uint8 to uint64, float16, "
      "bfloat16, float32 and float64";
  const size_t equals = text.find('=');
  if (equals == std::string::npos) throw bad_change(text, "it has no '='", kForms);
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon < text.rfind('=')) {
    if (text.ends_with('=')) throw bad_change(text, "it gives neither a name nor a type", kForms);
    return {text};
  }
  const std::optional<TensorType> type = parse_type(text.substr(colon + 1));
  if (!type)
    throw bad_change(text, formatted("'{}' is not a type and a shape", text.substr(colon + 1)), kForms);
  return {text.substr(0, colon), type};
}

}  // namespace

std::vector<PortChange> parse_port_changes(const std::vector<std::string>& texts) {
  std::vector<PortChange> changes(texts.size());
  std::ranges::transform(texts, changes.begin(), parse_port_change);
  return changes;
}

Program type_known_ports(Program program, const std::vector<PortChange>& changes) {
  std::set<PortRef> retyped;
  for (const PortChange& change : changes) {
    const std::optional<Resolved> found = look_up(program, change.names);
    if (found && change.type) retype(program, found->port, change, retyped);
  }
  return program;
}

Program name_ports(Program program, const std::vector<PortChange>& changes) {
  std::map<PortRef, std::string> names;
  std::set<PortRef> retyped;
  for (const PortChange& change : changes) {
    const auto [port, name] = resolve(program, change.names);
    if (!names.emplace(port, name).second)
      throw bad_change(change.names, "another --port changes the same port",
                       "give its name and its type in one");
    if (change.type) retype(program, port, change, retyped);
  }
  for (const auto& [ref, name] : names) {
    if (!name.empty()) program.regions[ref.region].ports[ref.port].name = name;
  }
  for (const Region& region : program.regions) {
    const std::optional<std::string> name = names.empty() ? std::nullopt : clashing_name(region.ports);
    if (!name) continue;
    throw Error{{.summary = "cannot use --port",
                 .cause = formatted("two ports of region '{}' would be called '{}'", region.name, *name),
                 .remedy = "give each a name of its own; state NAME also takes NAME_in and NAME_out"}};
  }
  return program;
}

Program set_tolerances(Program program, std::vector<PortTolerance> tolerances) {
  std::ranges::stable_partition(tolerances, [](const PortTolerance& each) { return !each.port; });
  for (const auto& [name, member, value] : tolerances) {
    bool found = false;
    for (const PortRef ref : all_ports(program)) {
      Port& port = program.regions[ref.region].ports[ref.port];
      if (port.role == PortRole::kInput || (name && std::ranges::count(names_of(program, ref), *name) == 0))
        continue;
      port.*member = value;
      found = true;
    }
    if (found || !name) continue;
    throw Error{{.summary = formatted("cannot set the tolerance of '{}'", *name),
                 .cause = "no output or state has that name",
                 .remedy = remedy_of_choices(program)}};
  }
  return program;
}

}  // namespace leapp
