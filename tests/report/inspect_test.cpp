#include <doctest/doctest.h>

#include <sstream>

#include "program/dependencies.h"
#include "report/program_text.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_CASE("the critical path is the longest chain") {
  ProgramBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId hidden = builder.scratch("hidden");
  const OperationId first = builder.launch("first", {.reads = {x}, .writes = {hidden}});
  builder.launch("aside", {.reads = {x}, .writes = {builder.output("z")}});
  const OperationId second = builder.launch("second", {.reads = {hidden}, .writes = {builder.output("y")}});
  const Region region = builder.build().regions.front();
  CHECK(critical_path(region.call) == std::vector{first, second});
  CHECK(critical_path(Block{}).empty());
}

TEST_CASE("the text says how each kernel's effects were found, and what was frozen") {
  ProgramBuilder builder;
  const BufferId workspace = builder.persistent("", blob_of<float>({1, 2}));
  builder.launch("_Z5scalePf", {.updates = {workspace}}, {.grid = {4, 2, 1}, .block = {32, 1, 1}});
  builder.launch("gemm", {.reads = {workspace}, .writes = {builder.output("y")}});
  builder.region().call.operations.back().label = "dynamics";
  builder.region().notes.push_back({.warning = true, .text = "buffer 0 was frozen"});
  Program program = builder.build();
  program.kernels.front().effects.unknown_because = "";
  program.kernels.back().effects.unknown_because = "it is vendor code";
  const std::string text = program_text(program);
  CHECK(mentions(text, "needs an sm_90 GPU"));
  CHECK(mentions(text, "k0 scale   <<<4x2, 32>>>"));
  CHECK(mentions(text, "in m0; effects from its machine code"));
  CHECK(mentions(text, "in m1; may write all that it reaches: it is vendor code"));
  CHECK(mentions(text, "buffer 0  persistent  8 B"));
  CHECK(mentions(text, "warning: buffer 0 was frozen"));
  CHECK(mentions(text, "dynamics"));
}

TEST_CASE("300 launches of a template kernel take one short line each") {
  const std::string symbol =
      "_ZN5outer5inner18elementwise_kernelILi4ENS0_17AddOneWithWeightsIfEESt5arrayIPcLm2EEEEviT0_T1_";
  ProgramBuilder builder;
  BufferId previous = builder.input("x");
  for (int layer = 0; layer < 300; ++layer) {
    const BufferId weights = builder.constant("", blob_of<int>({layer}));
    const BufferId next = layer < 299 ? builder.scratch("") : builder.output("y");
    builder.launch(symbol, {.reads = {previous, weights}, .writes = {next}});
    previous = next;
  }
  std::istringstream text{program_text(builder.build())};
  size_t lines = 0;
  size_t launches = 0;
  for (std::string line; std::getline(text, line); ++lines) {
    CHECK(line.size() <= 120);
    if (mentions(line, "k0 AddOneWithWeights ")) ++launches;
  }
  CHECK(launches == 300);
  CHECK(lines < 330);
}

}  // namespace
}  // namespace leapp
