#include "program/editor.h"

#include <doctest/doctest.h>

#include "program/check.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

using Numbers = std::vector<uint32_t>;
using Ids = std::vector<OperationId>;
using Spans = std::vector<EagerBuffer>;

constexpr uint32_t kEnd = EagerBuffer::kEndOfCall;
constexpr BufferId kA{0};
constexpr BufferId kB{1};
constexpr BufferId kC{2};

Operation fill_of(BufferId id) { return make_operation(Fill{.target = {id}, .columns = 16}); }

Numbers numbers_of(const Block& block) {
  Numbers numbers;
  for (const Operation& operation : block.operations) numbers.push_back(operation.number);
  return numbers;
}

/// Operations 0, 2 and 4 fill `a`. Operations 1 and 5 copy it to `b`, and 3 copies it to `c`.
Program three_rounds() {
  ProgramBuilder builder;
  for (const char* name : {"a", "b", "c"}) builder.scratch(name);
  for (const BufferId target : {kB, kC, kB}) {
    builder.fill(kA);
    builder.copy(kA, target);
  }
  return builder.build();
}

struct Editing {
  Program program = three_rounds();
  Region& region = program.regions.front();
  RegionEditor editor{program, region, "mine"};

  const Spans& spans(BufferId id) const { return region.buffers[id].origin.eager; }
  const Operation& operation(uint32_t index) const { return region.call.operations.at(index); }
};

TEST_CASE("eager operations get the first numbers, whatever is added between them") {
  Program program;
  Region& region = program.regions.emplace_back();
  RegionEditor editor{program, region, "recovery", 2};
  const BufferId added = editor.add_buffer({.size_bytes = 16});
  const BufferId eager = editor.add_eager_buffer({.size_bytes = 16});
  editor.append(fill_of(added));
  editor.append_eager(fill_of(eager));
  editor.append(fill_of(added));
  editor.append_eager(fill_of(eager));
  CHECK(numbers_of(region.call) == Numbers{2, 0, 3, 1});
  CHECK(region.call.operations.front().origin == OperationOrigin{.added_by = "recovery"});
  CHECK(region.call.operations.back().origin == OperationOrigin{.eager = {1}});
  CHECK(region.buffers[added].origin == BufferOrigin{.added_by = "recovery"});
  CHECK(region.buffers[eager].origin == BufferOrigin{.eager = {{1, 0, kEnd}}});
}

TEST_CASE("what a pass adds is numbered after all that the region has, in either block") {
  Program program = three_rounds();
  Region& region = program.regions.front();
  region.buffers[kB].number = 20;
  region.load.operations.add({.number = 10, .action = Fill{}});
  RegionEditor editor{program, region, "mine"};
  const BufferId added = editor.add_buffer(region.buffers[kA]);
  CHECK(region.buffers[added].number == 21);
  CHECK(region.buffers[added].origin == BufferOrigin{.added_by = "mine"});
  editor.append(fill_of(added));
  editor.prepend(fill_of(added));
  CHECK(numbers_of(region.call) == Numbers{12, 0, 1, 2, 3, 4, 5, 11});
  const Operation adopted = editor.adopt(region.call.operations.at(1));
  CHECK(adopted.number == 13);
  CHECK(adopted.origin == OperationOrigin{.added_by = "mine"});
}

TEST_CASE_FIXTURE(Editing, "each part of a split buffer stands for the eager one during its stretch") {
  const BufferId second = editor.split_buffer(kA, OperationId{2});
  const BufferId third = editor.split_buffer(second, OperationId{4});
  CHECK(Numbers{region.buffers[kA].number, region.buffers[second].number, region.buffers[third].number} ==
        Numbers{0, 3, 4});
  CHECK(spans(kA) == Spans{{0, 0, 2}});
  CHECK(spans(second) == Spans{{0, 2, 4}});
  CHECK(region.buffers[third].origin == BufferOrigin{.eager = {{0, 4, kEnd}}});
  CHECK(region.buffers[third].size_bytes == 16);
}

TEST_CASE_FIXTURE(Editing, "a split at an operation that a pass added counts from the next eager one") {
  region.call.operations.insert(region.call.operations.begin() + 3, editor.adopt(fill_of(kA)));
  editor.prepend(fill_of(kB));
  editor.append(fill_of(kC));
  CHECK(spans(editor.split_buffer(kA, OperationId{4})) == Spans{{0, 3, kEnd}});
  CHECK(spans(editor.split_buffer(kC, OperationId{8})) == Spans{{2, kEnd, kEnd}});
  CHECK(spans(kC) == Spans{{2, 0, kEnd}});
}

TEST_CASE_FIXTURE(Editing, "a part of a buffer that a pass added belongs to that pass") {
  const BufferId added = editor.add_buffer({.size_bytes = 16});
  const BufferId part = RegionEditor{program, region, "other"}.split_buffer(added, OperationId{2});
  CHECK(region.buffers[part].origin == BufferOrigin{.added_by = "mine"});
}

TEST_CASE_FIXTURE(Editing, "a merged buffer stands for the later one only from that one's first use") {
  for (const BufferId staying : {kA, kC}) {
    program.regions.front() = three_rounds().regions.front();
    editor.merge_buffers(kA, kC, OperationId{3}, staying);
    CHECK(spans(staying) == Spans{{0, 0, kEnd}, {2, 3, kEnd}});
    CHECK(region.buffers[staying].number == index_of(staying));
  }
}

TEST_CASE_FIXTURE(Editing, "origins follow a buffer through a split, a merge and another split") {
  const BufferId part = editor.split_buffer(kA, OperationId{2});
  editor.merge_buffers(part, kC, OperationId{3}, kC);
  CHECK(spans(kC) == Spans{{0, 2, kEnd}, {2, 3, kEnd}});
  const BufferId last = editor.split_buffer(kC, OperationId{4});
  CHECK(spans(kA) == Spans{{0, 0, 2}});
  CHECK(spans(kC) == Spans{{0, 2, 4}, {2, 3, 4}});
  CHECK(spans(last) == Spans{{0, 4, kEnd}, {2, 4, kEnd}});
}

TEST_CASE_FIXTURE(Editing, "a merged operation lists all whose work it does, itself first") {
  editor.merge_operation(OperationId{4}, OperationId{2});
  editor.merge_operation(OperationId{2}, OperationId{0});
  CHECK(region.call.operations.size() == 6);
  editor.finish();
  CHECK(numbers_of(region.call) == Numbers{0, 1, 3, 5});
  CHECK(operation(0).origin == OperationOrigin{.eager = {0, 2, 4}});
  CHECK_NOTHROW(check_program(program));
}

TEST_CASE_FIXTURE(Editing, "merging gives an operation that a pass added no eager place") {
  editor.prepend(fill_of(kA));
  editor.merge_operation(OperationId{1}, OperationId{0});
  editor.finish();
  CHECK(numbers_of(region.call) == Numbers{6, 1, 2, 3, 4, 5});
  CHECK(operation(0).origin == OperationOrigin{.added_by = "mine"});
  CHECK_NOTHROW(check_program(program));
}

TEST_CASE_FIXTURE(Editing, "finishing erases what was removed from either block, and links the rest anew") {
  const BufferId table = editor.add_buffer({.kind = BufferKind::kConstant, .size_bytes = 16});
  for (int count = 0; count < 3; ++count) region.load.operations.add(editor.adopt(fill_of(table)));
  editor.remove(region.load.operations.front());
  editor.remove(operation(2));
  editor.finish();
  CHECK(numbers_of(region.load) == Numbers{7, 8});
  CHECK(region.load.operations.back().after == Ids{OperationId{0}});
  CHECK(numbers_of(region.call) == Numbers{0, 1, 3, 4, 5});
  CHECK(operation(2).after == Ids{OperationId{0}});
  CHECK(operation(3).after == Ids{OperationId{1}, OperationId{2}});
  CHECK_NOTHROW(check_program(program));
}

TEST_CASE_FIXTURE(Editing, "finishing drops the memory plan, and the dependencies that only it needed") {
  region.buffers[kB].offset_bytes = region.buffers[kC].offset_bytes = 0;
  region.call.operations.at(3).after = {OperationId{1}, OperationId{2}};
  editor.finish();
  CHECK(program == three_rounds());
}

}  // namespace
}  // namespace leapp
