#include <doctest/doctest.h>

#include "passes/analysed.h"
#include "passes/optimisations.h"

namespace leapp {
namespace {

struct Transfers : Analysed {
  Numbers left() const { return numbers_of_operations(simplify_copies(program())); }
  bool all_stay() { return left().size() == region().call.operations.size(); }

  void fill_half(int64_t offset, uint32_t value = 1) {
    add(make_operation(Fill{.target = {t, offset}, .value = value, .columns = 8}));
  }

  void copy_half(BufferId source, int64_t offset) {
    add(make_operation(Copy{{source, offset}, {t, offset}, {8}}));
  }
};

TEST_CASE_FIXTURE(Transfers, "a fill goes if nothing reads it, but a kernel's write does not hide it") {
  fill(u);
  fill(t, 1);
  fill(t, 2);
  map(x, t);
  map(t, y);
  fill(t);
  CHECK(left() == Numbers{2, 3, 4});
}

TEST_CASE_FIXTURE(Transfers, "a fill of a part goes if a later one sets that part, in a loop too") {
  fill_half(0, 1);
  fill_half(8, 2);
  fill_half(0, 3);
  map(t, y);
  fill_half(0, 4);
  map(t, y);
  SUBCASE("in the call") { CHECK(left() == Numbers{1, 2, 3, 4, 5}); }
  SUBCASE("in a loop") {
    add(make_operation(While{.flag = {{x}}, .body = take_block(6)}));
    const Region result = checked(simplify_copies(program()));
    const Block& body = std::get<While>(result.call.operations.back().action).body;
    CHECK(body.operations.size() == 5);
    CHECK(body.operations.front().number == 1);
  }
}

TEST_CASE_FIXTURE(Transfers, "a fill stays for the next call") {
  const BufferId total = persistent("total", Blob{Bytes(16)});
  map(total, y);
  fill(total, 1);
  CHECK(all_stay());
}

TEST_CASE_FIXTURE(Transfers, "fills that continue one another merge, in either order") {
  fill_half(8);
  map(x, u);
  fill_half(0);
  join(t, u, y);
  CHECK(left() == Numbers{0, 1, 3});
  CHECK(std::get<Fill>(checked(simplify_copies(program())).call.operations.front().action) ==
        Fill{.target = {t}, .value = 1, .columns = 16});
}

TEST_CASE_FIXTURE(Transfers, "halves stay apart if something between them could tell") {
  map(x, u);
  copy_half(u, 0);
  SUBCASE("a reader") { map(t, y); }
  SUBCASE("a write of the source") { map(weights, u); }
  SUBCASE("a guard") { guard(x, Blob{Bytes(4)}); }
  copy_half(u, 8);
  map(t, y);
  CHECK(all_stay());
}

TEST_CASE_FIXTURE(Transfers, "fills of different values stay apart") {
  fill_half(0, 1);
  fill_half(8, 2);
  map(t, y);
  CHECK(all_stay());
}

TEST_CASE_FIXTURE(Transfers,
                  "a copy's readers read its source, and a result is written straight to its port") {
  copy(x, t);
  map(t, u);
  const BufferId again = scratch("again");
  copy(u, again);
  copy(again, y);
  const Region result = checked(simplify_copies(program()));
  REQUIRE(result.call.operations.size() == 1);
  CHECK(result.call.operations.front().reads == std::vector{x});
  CHECK(result.call.operations.front().writes == std::vector{y});
}

TEST_CASE_FIXTURE(Transfers, "a copy stays if its ends come to differ, meet or are found through memory") {
  copy(x, t);
  SUBCASE("the source changes") { launch("double", {.updates = {x}}); }
  SUBCASE("the target changes") { launch("double", {.updates = {t}}); }
  SUBCASE("a kernel has both") { join(x, t, u); }
  SUBCASE("a table points to the target") {
    region().buffers[constant("table", Blob{Bytes(8)})].relocations = {{0, {t}}};
  }
  map(t, y);
  CHECK(all_stay());
}

TEST_CASE_FIXTURE(Transfers, "no port is written before a guard, or while its old value is needed") {
  map(x, t);
  SUBCASE("a guard") {
    guard(t, Blob{Bytes(4)});
    copy(t, y);
  }
  SUBCASE("state") {
    const BufferId h = state("h");
    map(h, y);
    copy(t, h);
  }
  CHECK(all_stay());
}

/// Two sums, one after the other in `t`.
struct Sums : Analysed {
  void sum(const std::string& kernel, BufferId source, BufferId target) {
    fill(t);
    launch(kernel, {.reads = {source}, .updates = {t}});
    map(t, target);
  }

  size_t path() const { return critical_path_length(checked(split_scratch(program()))); }
};

TEST_CASE_FIXTURE(Sums, "a buffer is split where a fill covers it") {
  std::string kernel;
  SUBCASE("analysed") { kernel = "add"; }
  SUBCASE("unread, with nothing that could hold an address") { kernel = "unread"; }
  sum(kernel, x, y);
  sum(kernel, x, output("z"));
  CHECK(critical_path_length(checked(program())) == 6);
  CHECK(path() == 3);
}

TEST_CASE_FIXTURE(Sums, "it is not split at a partial fill") {
  sum("add", x, y);
  add(make_operation(Fill{.target = {t}, .columns = 12}));
  map(t, output("z"));
  CHECK(path() == 5);
}

TEST_CASE_FIXTURE(Sums, "it is not split if its address may be in memory") {
  sum("add", x, y);
  launch("store_address", {.writes = {u}, .holds = {t}});
  SUBCASE("beside a parameter") { sum("unread", u, output("z")); }
  SUBCASE("alone") {
    fill(t);
    map(u, output("z"));
    region().call.operations.back().reads = {t, u};
  }
  CHECK(split_scratch(program()) == program());
}

}  // namespace
}  // namespace leapp
