#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>
#include <regex>

#include "base/child.h"
#include "base/file.h"
#include "code/effects.h"
#include "passes/optimisations.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

Program launching_scale(bool vendor = false) {
  ProgramBuilder builder;
  builder.use_module(Blob::copy_of(map_file(LEAPP_STAND_IN_CUBIN).bytes));
  builder.launch("scale", {.writes = {builder.output("y")}});
  Program program = builder.build();
  program.modules.front().vendor = vendor;
  return program;
}

/// The instructions and labels of `scale`, with no spaces but those within them.
std::vector<std::string> listing_of(const Program& program) {
  const std::optional<std::filesystem::path> nvdisasm = find_nvdisasm();
  if (!nvdisasm) std::exit(77);  // skipped
  const TemporaryFolder folder;
  const Bytes cubin = program.modules.front().cubin.bytes();
  std::ofstream{folder.path() / "k.cubin", std::ios::binary} << text_of(cubin);
  const ChildResult result = run_tool({*nvdisasm, "-c", folder.path() / "k.cubin"}, std::chrono::minutes{1});
  REQUIRE(result.succeeded());
  const size_t start = result.output.find("\n.text.scale:");
  const std::string text = result.output.substr(start, result.output.find("//---", start) - start);
  const std::regex line{R"(\*/ +([^;]*[^ ;]) ?;|(\.L_x_\d+):)"};
  std::vector<std::string> lines;
  for (std::sregex_iterator match{text.begin(), text.end(), line}; match != std::sregex_iterator{}; ++match) {
    lines.push_back(match->str(1) + match->str(2));
  }
  return lines;
}

}  // namespace

TEST_CASE("a kernel waits, lets the next one start, and goes on as it did, by NVIDIA's own reading") {
  const Program program = allow_early_starts(launching_scale());
  CHECK(program.kernels.front().waits_first);
  const std::vector<std::string> before = listing_of(launching_scale());
  const std::vector<std::string> after = listing_of(program);
  const auto wait = std::ranges::find(after, "ACQBULK");
  REQUIRE(after.end() - wait >= 4);
  CHECK(after[0] == "BRA `(" + wait[-1] + ")");
  CHECK(std::vector(wait + 1, wait + 4) ==
        std::vector<std::string>{"PREEXIT", before[0], "BRA `(" + after[1] + ")"});
  const auto end = std::find(before.rbegin(), before.rend(), "EXIT").base();
  CHECK(std::equal(before.begin() + 1, end, after.begin() + 2));
}

TEST_CASE("no kernel is changed twice, and a vendor's never") {
  const Program once = allow_early_starts(launching_scale());
  CHECK(allow_early_starts(once) == once);
  CHECK(allow_early_starts(launching_scale(true)) == launching_scale(true));
}

}  // namespace leapp
