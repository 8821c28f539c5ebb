#include "record/version_store.h"

#include <doctest/doctest.h>

namespace leapp::record {
namespace {

using journal::AllocationId;

void add(VersionStore& store, uint64_t allocation, size_t size_bytes, uint8_t value = 1) {
  const Bytes bytes(size_bytes, std::byte{value});
  store.add(digest_of(bytes), {AllocationId{allocation}, Blob{Bytes{bytes}}});
}

TEST_CASE("the versions of many live allocations are held with few visits to each") {
  constexpr uint64_t kAllocations = 20'000;
  uint64_t visits = 0;
  VersionStore store{[&](AllocationId) { return ++visits != 0; }};
  for (uint64_t id = 0; id < kAllocations; ++id) add(store, id, 128);
  CHECK(visits <= 4 * kAllocations);
  CHECK(store.versions_of(AllocationId{0}).size() == 1);
}

TEST_CASE("freed allocations make room before the store gives up on a live one") {
  VersionStore store{[](AllocationId id) { return id == AllocationId{0}; }, 1 << 20};
  add(store, 0, 500'000);
  for (uint64_t id = 1; id < 100; ++id) add(store, id, 100'000);
  CHECK_FALSE(store.has_given_up_on(AllocationId{0}));
  CHECK(store.versions_of(AllocationId{0}).size() == 1);
  CHECK(store.versions_of(AllocationId{1}).empty());
}

TEST_CASE("past its limit the store gives up on the allocation that takes the most room") {
  VersionStore store{[](AllocationId) { return true; }, 1 << 20};
  add(store, 0, 1000);
  for (uint8_t value = 1; value <= 3; ++value) add(store, 1, 400'000, value);
  CHECK(store.has_given_up_on(AllocationId{1}));
  CHECK(store.versions_of(AllocationId{1}).empty());
  CHECK(store.versions_of(AllocationId{0}).size() == 1);
}

}  // namespace
}  // namespace leapp::record
