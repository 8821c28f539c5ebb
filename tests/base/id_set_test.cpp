#include "base/id_set.h"

#include <doctest/doctest.h>

#include <random>
#include <set>

namespace leapp {
namespace {

enum class Id : uint64_t {};

TEST_CASE("a set of ids behaves as std::set does, at both ends of the range too") {
  std::mt19937_64 random{1};
  IdSet<Id> ours;
  std::set<Id> theirs;
  for (int step = 0; step < 2000; ++step) {
    const Id id{random() % 400 - 200};
    if (random() % 2 == 0) {
      REQUIRE(ours.insert(id) == theirs.insert(id).second);
    } else {
      REQUIRE(ours.contains(id) == theirs.contains(id));
      ours.erase(id);
      theirs.erase(id);
    }
    REQUIRE(ours.size() == theirs.size());
    REQUIRE(std::ranges::equal(ours, theirs));
  }
  CHECK((ours == IdSet<Id>{theirs.rbegin(), theirs.rend()}));
  ours.erase_if([](Id) { return true; });
  CHECK(ours.empty());
}

TEST_CASE("a loop over a set of ids meets those that it adds further on") {
  IdSet<Id> ids{Id{1}};
  for (const Id id : ids) {
    if (id < Id{1000}) ids.insert(Id{3 * static_cast<uint64_t>(id)});
  }
  CHECK(ids.size() == 8);
}

}  // namespace
}  // namespace leapp
