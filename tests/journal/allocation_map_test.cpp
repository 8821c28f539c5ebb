#include "journal/allocation_map.h"

#include <doctest/doctest.h>

namespace leapp::journal {
namespace {

uint64_t id_of(const Allocation* allocation) {
  return allocation != nullptr ? static_cast<uint64_t>(allocation->id) : 0;
}

/// The first two touch, and the third is just beyond them.
struct Three : AllocationMap {
  Three() {
    add({AllocationId{1}, 1000, 100});
    add({AllocationId{2}, 1100, 100});
    add({AllocationId{3}, 1232, 100});
  }
};

TEST_CASE_FIXTURE(Three, "an allocation holds its first byte and not its end") {
  CHECK(id_of(containing(999)) == 0);
  CHECK(id_of(containing(1000)) == 1);
  CHECK(id_of(containing(1199)) == 2);
  CHECK(id_of(containing(1200)) == 0);
  CHECK(id_of(ending_at(1100)) == 1);
  CHECK(id_of(ending_at(1101)) == 0);
  CHECK(id_of(ending_at(0)) == 0);
}

TEST_CASE_FIXTURE(
    Three, "a pointer belongs to what it is in, else to what it ends, else to what it is just before") {
  CHECK(id_of(owner(1100)) == 2);
  CHECK(id_of(owner(1200)) == 2);
  CHECK(id_of(owner(1201)) == 3);
  CHECK(id_of(owner(1000 - kPointerSlackBytes)) == 1);
  CHECK(id_of(owner(999 - kPointerSlackBytes)) == 0);
  CHECK(id_of(owner(1333)) == 0);
}

TEST_CASE_FIXTURE(Three, "removing a range takes all that overlaps it, and nothing that only touches it") {
  CHECK(remove(1200, 32).empty());
  CHECK(remove(1099, 2).size() == 2);
  CHECK(id_of(containing(1000)) == 0);
  CHECK(id_of(containing(1232)) == 3);
}

TEST_CASE_FIXTURE(Three, "a new allocation replaces those that were freed unseen") {
  add({AllocationId{4}, 1150, 90});
  CHECK(id_of(containing(1099)) == 1);
  CHECK(id_of(containing(1100)) == 0);
  CHECK(id_of(containing(1239)) == 4);
  CHECK(id_of(containing(1240)) == 0);
}

TEST_CASE_FIXTURE(Three, "a scan finds exactly the whole words that have an owner") {
  std::vector<uint64_t> words{UINT64_MAX, 0};
  for (uint64_t address = 900; address < 1400; ++address) words.push_back(address);
  std::map<uint64_t, uint64_t> expected;
  for (size_t i = 0; i < words.size(); ++i) {
    if (owner(words[i]) != nullptr) expected[i * 8] = id_of(owner(words[i]));
  }
  words.push_back(1000);
  std::map<uint64_t, uint64_t> found;
  scan(std::as_bytes(std::span{words}).first(words.size() * 8 - 1),
       [&](uint64_t at, uint64_t word, const Allocation& allocation) {
         CHECK(word == words[at / 8]);
         found[at] = id_of(&allocation);
       });
  CHECK(found == expected);
  CHECK(found.size() == 1333 - 1000 + kPointerSlackBytes);
}

TEST_CASE("a scan of much data misses no lone pointer, on either side of a multiple of 4 GiB") {
  constexpr uint64_t kBoundary = uint64_t{0x7F12} << 32;
  AllocationMap map;
  map.add({AllocationId{1}, kBoundary - 256, 512});
  for (const uint64_t address : {kBoundary - 300, kBoundary + 256}) {
    for (const size_t place : {0, 63, 64, 200, 259}) {
      std::vector<uint64_t> words(260, 0x3F8000003F800000);
      words[place] = address;
      std::vector<uint64_t> found;
      map.scan(std::as_bytes(std::span{words}),
               [&](uint64_t at, uint64_t, const Allocation&) { found.push_back(at); });
      CHECK(found == std::vector<uint64_t>{place * 8});
    }
  }
}

}  // namespace
}  // namespace leapp::journal
