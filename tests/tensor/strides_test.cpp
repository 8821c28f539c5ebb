#include "tensor/strides.h"

#include <doctest/doctest.h>

#include <string>

namespace leapp {
namespace {

/// The view of the alphabet that starts at letter `first`.
std::string gathered(const Shape& shape, const std::vector<int64_t>& strides, size_t first = 0) {
  const Pattern pattern = gather_pattern({Dtype::kUint8, shape}, strides);
  Bytes dense(pattern.size_bytes());
  transfer(pattern, bytes_of("abcdefghijklmnopqrstuvwxyz").data() + first, dense.data());
  return std::string{text_of(dense)};
}

}  // namespace

TEST_CASE("a view is gathered in row-major order") {
  CHECK(gathered({2, 3}, {}) == "abcdef");
  CHECK(gathered({2, 3}, {5, 1}, 1) == "bcdghi");
  CHECK(gathered({2, 3}, {1, 2}) == "acebdf");
  CHECK(gathered({2, 3}, {0, 1}) == "abcabc");
  CHECK(gathered({4}, {-2}, 6) == "geca");
  CHECK(gathered({3, 0}, {4, 1}).empty());
}

TEST_CASE("loops that continue each other merge") {
  CHECK(simplified({4, {{3, 4, 4}, {1, 99, 7}, {2, 12, 12}}}) == Pattern{24});
  CHECK(simplified({4, {{3, 8, 4}, {2, 24, 12}}}) == Pattern{4, {{6, 8, 4}}});
  CHECK(simplified({4, {{0, 8, 4}}}) == Pattern{});
}

TEST_CASE("an extent spans every run, before the first too") {
  const Pattern pattern{4, {{3, -8, 4}, {2, 100, 12}}};
  CHECK(pattern.source_extent() == Extent{-16, 104});
  CHECK(pattern.target_extent() == Extent{0, 24});
  CHECK(reversed(pattern).target_extent() == pattern.source_extent());
  CHECK(packed(reversed(pattern)) == Pattern{24});
}

}  // namespace leapp
