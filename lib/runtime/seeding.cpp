#include "runtime/seeding.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace leapp {

void seed_generators(Session& session, std::optional<std::string_view> name, uint64_t seed, CUstream stream) {
  struct Found {
    size_t index;
    const Port* port;
    const Generator* generator;
  };
  std::vector<Found> found;
  std::vector<std::string> choices;
  for (size_t index = 0; index < session.states().size(); ++index) {
    const Port& port = session.model().region().ports[session.states()[index]];
    if (port.pruned || !port.generator) continue;
    found.push_back({index, &port, &*port.generator});
    choices.push_back(formatted("'{}'", port.name));
  }
  const bool has_default =
      std::ranges::any_of(found, [](const Found& each) { return each.generator->is_default; });
  std::erase_if(found, [&](const Found& each) {
    return name ? *name != each.generator->name && *name != each.port->name
                : has_default && !each.generator->is_default;
  });
  if (found.empty()) {
    throw Error{{.summary = "cannot seed the model",
                 .cause = choices.empty() ? "it has no generator that can be seeded"
                                          : formatted("it has no generator '{}'", name.value_or("")),
                 .remedy = choices.empty()
                               ? "if it keeps a key or a generator's words as an input or as state, set those"
                               : "choose from " + joined(choices)}};
  }
  std::vector<std::string> names;
  for (const auto& [index, port, generator] : found) {
    if (std::ranges::count(names, generator->name) == 0) names.push_back(generator->name);
    const uint64_t own_seed =
        has_default || name ? seed : seed + (std::ranges::find(names, generator->name) - names.begin());
    const uint64_t lead = generator->lead.value_or(0);
    const std::vector<uint64_t> words =
        port->type.size_bytes() == sizeof seed ? std::vector{own_seed + lead} : std::vector{own_seed, lead};
    session.set_state(index, std::as_bytes(std::span{words}), stream);
  }
}

}  // namespace leapp
