#include "report/bindings.h"

#include <algorithm>

#include "base/text.h"
#include "program/traversal.h"

namespace leapp {
namespace {

const Port* port_with(const Region& region, BufferId buffer) {
  const auto found = std::ranges::find_if(region.ports, [&](const Port& port) {
    return !port.pruned && (port.buffer == buffer || (port.role == PortRole::kState && port.next == buffer));
  });
  return found != region.ports.end() ? &*found : nullptr;
}

std::string number_at(const Region& region, const Address& address) {
  const Port* port = port_with(region, address.buffer);
  if (port == nullptr) return formatted("buffer {}", region.buffers[address.buffer].number);
  const uint64_t element_bytes = size_of(port->type.dtype);
  if (port->type.size_bytes() == element_bytes) return port->name;
  return formatted("{}[{}]", port->name, address.offset_bytes / static_cast<int64_t>(element_bytes));
}

ListedBinding listed(const Region& region, const Operation& operation, const Scalar& scalar) {
  const ScalarRule& rule = scalar.rule;
  std::string value = number_at(region, scalar.source);
  const std::string step = scalar.step_source         ? number_at(region, *scalar.step_source)
                           : is_floating(rule.stored) ? formatted("{}", real_of(rule.stored, rule.step))
                                                      : formatted("{}", static_cast<int64_t>(rule.step));
  if (rule.steps != 0) value += rule.steps == 1 ? " + " + step : formatted(" + {} * {}", rule.steps, step);
  if (rule.modulus != 0) value = formatted("({}) % {}", value, rule.modulus);
  const Port* port = port_with(region, scalar.source.buffer);
  return {.operation = &operation,
          .dtype = rule.result,
          .port = port != nullptr ? port->name : "",
          .value = value};
}

}  // namespace

std::vector<ListedBinding> list_bindings(const Program& program, const Region& region) {
  std::vector<ListedBinding> list;
  std::set<BufferId> generators;
  for (const Port& port : region.ports) {
    if (!port.pruned && port.generator) generators.insert(port.buffer);
  }
  for (const Operation* operation : all_operations(region)) {
    if (const auto* assign = std::get_if<Assign>(&operation->action))
      list.emplace_back(listed(region, *operation, assign->value)).target = number_at(region, assign->target);
    const auto* launch = std::get_if<Launch>(&operation->action);
    if (launch == nullptr) continue;
    const auto add = [&](uint32_t at, const Scalar& scalar) -> ListedBinding& {
      const std::vector<ByteRange>& arguments = program.kernels[launch->kernel].parameters;
      ListedBinding& added = list.emplace_back(listed(region, *operation, scalar));
      added.at = at;
      added.argument = std::ranges::upper_bound(arguments, at, {}, &ByteRange::offset) - arguments.begin();
      return added;
    };
    for (const Binding& binding : launch->bindings) add(binding.at, binding.value);
    for (const Relocation& pointer : launch->relocations) {
      if (generators.contains(pointer.target.buffer))
        add(pointer.at, {pointer.target}).value.insert(0, "a pointer to ");
    }
  }
  return list;
}

}  // namespace leapp
