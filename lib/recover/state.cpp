#include "recover/state.h"

#include <algorithm>

#include "base/text.h"
#include "program/dependencies.h"
#include "recover/draft.h"

namespace leapp::recover {
namespace {

/// A state port also takes its name with each suffix.
std::string free_name(const Region& region, const std::string& wanted) {
  const auto is_free = [&](std::string_view name) {
    return std::ranges::none_of(region.ports, [&](const Port& port) {
      const auto [shorter, longer] = std::minmax<std::string_view>({name, port.name});
      const std::string_view rest = longer.substr(std::min(shorter.size(), longer.size()));
      return longer.starts_with(shorter) && (rest.empty() || rest == "_in" || rest == "_out");
    });
  };
  constexpr size_t kLongest = 256;
  if (!wanted.empty() && wanted.size() <= kLongest && is_utf8(wanted) && is_free(wanted)) return wanted;
  for (auto number = std::ranges::count(region.ports, false, &Port::declared);; ++number) {
    if (std::string name = formatted("state{}", number); is_free(name)) return name;
  }
}

/// A variable's storage belongs to its module, so the port gets a buffer of its own, and two copies.
BufferId mirror(Region& region, BufferId variable) {
  const uint64_t size = region.buffers[variable].size_bytes;
  const BufferId port = region.buffers.add({.number = region.buffers.back().number + 1,
                                            .size_bytes = size,
                                            .initial = std::exchange(region.buffers[variable].initial, {})});
  region.buffers[variable].kind = BufferKind::kScratch;
  Operation in = make_operation(linear_copy(port, variable, size));
  Operation out = make_operation(linear_copy(variable, port, size));
  in.number = std::ranges::max(region.operations, {}, &Operation::number).number + 1;
  out.number = in.number + 1;
  region.operations.insert(region.operations.begin(), std::move(in));
  region.operations.add(std::move(out));
  return port;
}

}  // namespace

Blob whole_value(const Blob& bytes, uint64_t size_bytes) {
  return bytes.empty() ? Blob{Bytes(size_bytes)} : bytes;
}

PortId add_state_port(Region& region, const Carried& carried, bool named) {
  BufferId id = carried.buffer;
  const std::string name =
      named ? free_name(region, region.buffers[id].name) : formatted("buffer {}", region.buffers[id].number);
  if (region.buffers[id].global) id = mirror(region, id);
  Buffer& buffer = region.buffers[id];
  buffer.kind = BufferKind::kPort;
  buffer.initial = whole_value(buffer.initial, buffer.size_bytes);
  for (size_t i = 0; i < region.cases.size(); ++i) {
    const PortValues& values = carried.values.at(i);
    region.cases[i].values.add({i == 0 ? buffer.initial : whole_value(values.before, buffer.size_bytes),
                                whole_value(values.after, buffer.size_bytes)});
  }
  return region.ports.add({.name = name,
                           .role = PortRole::kState,
                           .type = {Dtype::kUint8, {static_cast<int64_t>(buffer.size_bytes)}},
                           .buffer = id,
                           .next = id,
                           .declared = false});
}

}  // namespace leapp::recover
