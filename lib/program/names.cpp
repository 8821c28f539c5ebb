#include "program/names.h"

#include <set>

#include "base/text.h"

namespace leapp {

std::string full_name(const Program& program, PortRef port) {
  const Port& named = port_at(program, port);
  if (program.regions.size() == 1 || named.origin == PortOrigin::kRemovedRegion) return named.name;
  return program.regions[port.region].name + "/" + named.name;
}

std::vector<PortRef> all_ports(const Program& program) {
  std::vector<PortRef> ports;
  for (const RegionId region : program.regions.ids()) {
    for (const PortId port : program.regions[region].ports.ids()) ports.push_back({region, port});
  }
  return ports;
}

std::vector<PortId> ports_with_role(const Region& region, PortRole role) {
  std::vector<PortId> ports = region.ports.ids();
  std::erase_if(ports, [&](PortId id) { return region.ports[id].role != role; });
  return ports;
}

std::optional<std::string> clashing_name(const Table<PortId, Port>& ports) {
  std::set<std::string> taken;
  for (const Port& port : ports) {
    for (const char* suffix : {"", "_in", "_out"}) {
      if (*suffix != '\0' && port.role != PortRole::kState) continue;
      if (!taken.insert(port.name + suffix).second) return port.name + suffix;
    }
  }
  return std::nullopt;
}

std::string describe(const Buffer& buffer) {
  const std::string name = buffer.name.empty() ? "" : formatted(" '{}'", buffer.name);
  return formatted("buffer {}{} ({})", buffer.number, name, size_text(buffer.size_bytes));
}

}  // namespace leapp
