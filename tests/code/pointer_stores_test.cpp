// Where the kernels of stored_pointers.cu may store pointers.

#include <doctest/doctest.h>

#include "code/analysed_corpus.h"

namespace leapp {
namespace {

std::string names_of(const Access& access) {
  std::vector<std::string> names;
  for (const auto& [mark, roots] : {std::pair{"", access.direct}, std::pair{"*", access.indirect}}) {
    for (const uint32_t word : roots.words) names.push_back(mark + std::to_string(word));
    for (const std::string& symbol : roots.globals) names.push_back(mark + symbol);
  }
  return joined(names, " ");
}

/// "0 gets 8 *16", or "0 may get 8" for a store that is not exact. A star marks an indirect root.
std::string stores_of(const AnalysedKernel& kernel) {
  if (!kernel.effects.analysed()) return kernel.effects.unknown_because;
  std::vector<std::string> parts;
  parts.reserve(kernel.stores.size());
  for (const PointerStore& store : kernel.stores)
    parts.push_back(names_of(store.places) + (store.exact ? " gets " : " may get ") + names_of(store.values));
  return joined(parts, "; ");
}

TEST_CASE("a stored pointer is followed through choices, tables, atomics, shared memory and the stack") {
  for (const uint32_t architecture : kArchitectures) {
    CAPTURE(architecture);
    const auto kernels = analyse_corpus("stored_pointers", architecture);
    CHECK(stores_of(kernels.at("chooses")) == "0 gets 8 16");
    CHECK(stores_of(kernels.at("chooses_from_table")) == "0 gets *8");
    CHECK(stores_of(kernels.at("stores_through_table")) == "*0 gets 8");
    CHECK(stores_of(kernels.at("exchanges")) == "0 gets 8");
    CHECK(stores_of(kernels.at("stores_bytes")) == "0 may get 8");
    CHECK(stores_of(kernels.at("stores_through_shared")) == "0 may get 8");
    CHECK(stores_of(kernels.at("stores_through_stack")) == "0 may get 8 16");
    CHECK(stores_of(kernels.at("stores_in_variable")) == "current gets 0 fallback");
    CHECK(stores_of(kernels.at("computes")).empty());
  }
}

TEST_CASE("an address in a tensor map is a stored pointer, and so is one that a tensor map copies") {
  const auto kernels = analyse_corpus("tensor_maps", 90);
  CHECK(stores_of(kernels.at("aims_map")) == "0 gets 8");
  CHECK(stores_of(kernels.at("aims_map_in_shared")) == "0 may get 8");
  CHECK(stores_of(kernels.at("stores_by_map")) == "*0 may get 8");
}

}  // namespace
}  // namespace leapp
