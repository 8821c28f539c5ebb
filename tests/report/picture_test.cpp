#include "report/picture.h"

#include <doctest/doctest.h>

#include "base/text.h"
#include "passes/prune.h"
#include "report/dot.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

/// Each box as "a b < x": its rows or its port, then the last rows of the boxes with an arrow to it. A star
/// marks the critical path, and brackets what was removed.
std::vector<std::string> boxes_of(const Program& program) {
  const Region& region = program.regions.front();
  const Picture picture = picture_of(program, region);
  std::vector<std::string> lines;
  for (const Box& box : picture.boxes) {
    std::vector<std::string> words;
    if (box.rows.empty()) words.push_back(region.ports[box.port].name);
    for (const PictureRow& row : box.rows) {
      words.push_back(box.kind == BoxKind::kRemoved ? "(" + row.name + ")"
                                                    : row.name + (row.critical ? "*" : ""));
    }
    if (!box.after.empty()) words.emplace_back("<");
    for (const size_t index : box.after) {
      const Box& earlier = picture.boxes[index];
      words.push_back(earlier.rows.empty() ? region.ports[earlier.port].name : earlier.rows.back().name);
    }
    lines.push_back(joined(words, " "));
  }
  return lines;
}

Program two_heads() {
  ProgramBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId trunk = builder.scratch("trunk");
  const BufferId hidden = builder.scratch("hidden");
  const BufferId y = builder.output("y");
  builder.launch("stem", {.reads = {x}, .writes = {trunk}});
  builder.launch("deep", {.reads = {trunk}, .writes = {hidden}});
  builder.launch("side", {.reads = {trunk}, .writes = {builder.output("z")}});
  builder.launch("relu", {.updates = {hidden}});
  builder.launch("skip", {.reads = {trunk, hidden}, .writes = {y}});
  return builder.build();
}

using Lines = std::vector<std::string>;

TEST_CASE("a chain is one box, and an arrow that others imply is left out") {
  CHECK(boxes_of(two_heads()) ==
        Lines{"x", "stem* < x", "side < stem", "deep* relu* skip* < stem", "y < skip", "z < side"});
}

TEST_CASE("a loop's body is drawn in the loop's box, and pruning reaches into it") {
  ProgramBuilder builder;
  const BufferId y = builder.output("y");
  const BufferId z = builder.output("z");
  builder.launch("start", {.reads = {builder.input("x")}, .writes = {y, z}});
  builder.launch("solve", {.updates = {y}});
  builder.launch("log", {.reads = {y}, .updates = {z}});
  builder.add(make_operation(While{.flag = {{y}}, .body = builder.take_block(2)}));
  const auto rows_in_the_body = [](const Program& program) {
    Lines names;
    for (const Box& box : picture_of(program, program.regions.front()).boxes) {
      for (const PictureRow& row : box.rows) {
        if (row.depth == 1) names.push_back(row.name);
      }
    }
    return names;
  };
  CHECK(rows_in_the_body(builder.build()) == Lines{"solve", "log"});
  CHECK(rows_in_the_body(prune(builder.build(), {.keep = {"y"}}).program) == Lines{"solve"});
}

TEST_CASE("what each pruning removed hangs where it was") {
  const Program once = prune(two_heads(), {.keep = {"z"}}).program;
  CHECK(boxes_of(once) ==
        Lines{"x", "stem* < x", "side* < stem", "(deep) (relu) (skip) < stem", "y", "z < side"});
  CHECK(prune(once, {}).program == once);
}

TEST_CASE("a damaged list of removed operations draws no cycle") {
  Program program = two_heads();
  program.regions.front().removed = {{7, "a", {8, 7, 99}}, {8, "b", {7}}};
  CHECK(boxes_of(program).at(4) == "(a) (b)");
}

TEST_CASE("load-time operations stand apart") {
  ProgramBuilder builder;
  const BufferId table = builder.buffer("table", BufferKind::kConstant, 16);
  builder.launch("prepare", {.writes = {table}});
  builder.move_to_load();
  builder.launch("use", {.reads = {builder.input("x"), table}, .writes = {builder.output("y")}});
  const Program program = builder.build();
  CHECK(boxes_of(program) == Lines{"x", "use* < x", "y < use"});
  CHECK(picture_of(program, program.regions.front()).at_load.at(0).name == "prepare");
  CHECK(dot_picture(program).find("once, at load") != std::string::npos);
}

TEST_CASE("an edge to an earlier region is drawn as feedback") {
  ProgramBuilder builder{"first"};
  builder.launch("a", {.reads = {builder.input("x")}, .writes = {builder.output("y")}});
  builder.add_region("second");
  builder.launch("b", {.reads = {builder.input("y")}, .writes = {builder.output("x")}});
  Program program = builder.build();
  program.edges = {{{RegionId{0}, PortId{1}}, {RegionId{1}, PortId{0}}}};
  CHECK(dot_picture(program).find("r0_out1 -> r1_in0") != std::string::npos);
  CHECK(dot_picture(program).find("feedback") == std::string::npos);
  program.edges.push_back({{RegionId{1}, PortId{1}}, {RegionId{0}, PortId{0}}});
  CHECK(dot_picture(program).find("r0_in0 -> r1_out1 [dir=back") != std::string::npos);
  CHECK(dot_picture(program).find("feedback") != std::string::npos);
}

TEST_CASE("a name holds none of Graphviz's escapes") {
  CHECK(dot_picture(ProgramBuilder{R"(\N&lt;)"}.build()).find(R"(<b>\\N&amp;lt; </b>)") != std::string::npos);
}

TEST_CASE("a large region has few boxes, and every operation is in one") {
  for (const size_t layers : {100, 10'000}) {
    ProgramBuilder builder;
    BufferId value = builder.input("x");
    for (size_t layer = 0; layer < layers; ++layer) {
      const BufferId weights = builder.scratch("weights");
      const BufferId next = builder.scratch("next");
      builder.launch("transpose", {.writes = {weights}});
      builder.launch("convolve", {.reads = {value, weights}, .writes = {next}});
      builder.launch("add", {.reads = {value}, .updates = {next}});
      value = next;
    }
    const Program program = builder.build();
    const Picture picture = picture_of(program, program.regions.front());
    size_t rows = 0;
    for (const Box& box : picture.boxes) rows += box.rows.size();
    CHECK(rows == 3 * layers);
    CHECK(picture.boxes.size() <= 3);
  }
}

TEST_CASE("a kernel's bare name tells what it does") {
  CHECK(bare_kernel_name("scale") == "scale");
  CHECK(bare_kernel_name("void ns::(anonymous namespace)::add_bias<float, 4>(float*, int)") == "add_bias");
  CHECK(bare_kernel_name(
            "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)") ==
        "CUDAFunctor_add");
  CHECK(bare_kernel_name("std::enable_if<true, void>::type a::gemv::kernel<int>(int)") == "gemv::kernel");
  CHECK(bare_kernel_name("reach_68a371ba_cuda_kernel_forward") == "reach");
  CHECK(bare_kernel_name("<odd>") == "<odd>");
}

}  // namespace
}  // namespace leapp
