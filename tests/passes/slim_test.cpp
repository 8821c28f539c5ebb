#include "passes/slim.h"

#include <doctest/doctest.h>

#include "base/file.h"
#include "code/cubin.h"
#include "code/remove_kernels.h"
#include "passes/export_passes.h"
#include "passes/prune.h"
#include "passes/unused.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

/// Launches two of a real cubin's kernels, one for each of the outputs `a` and `b`.
struct TwoKernels {
  Blob cubin = Blob::copy_of(map_file(LEAPP_STAND_IN_CUBIN).bytes);
  std::set<std::string> symbols = read_cubin(cubin.bytes()).kernels;
  std::string first = *symbols.begin();
  std::string last = *symbols.rbegin();
  Program program;

  TwoKernels() {
    ProgramBuilder builder;
    builder.use_module(cubin);
    builder.launch(first, {.writes = {builder.output("a")}});
    builder.launch(last, {.writes = {builder.output("b")}});
    program = builder.build();
  }

  Blob with_only(const std::set<std::string>& kept) const {
    return Blob{remove_other_kernels(cubin.bytes(), kept).image};
  }
};

}  // namespace

TEST_CASE_FIXTURE(TwoKernels, "slimming removes the kernels that the program does not list, once") {
  const Program slimmed = slim(program);
  CHECK(slimmed.modules.front().cubin == with_only({first, last}));
  CHECK(slimmed.modules.front().cubin != cubin);
  CHECK(slim(slimmed).modules.front().cubin.source() == slimmed.modules.front().cubin.source());
}

TEST_CASE_FIXTURE(TwoKernels, "pruning blanks a removed kernel in a module that stays") {
  CHECK(prune(program, {.keep = {"b"}}).program.modules.front().cubin ==
        Blob{blank_other_kernels(cubin.bytes(), {last})});
}

TEST_CASE_FIXTURE(TwoKernels, "a module that can only be blanked gets one note") {
  Bytes odd = cubin.bytes();
  odd[text_of(odd).find(".debug_frame") + 1] = std::byte{'x'};
  program.modules.front().cubin = Blob{odd};
  const Program slimmed = slim(slim(program));
  CHECK(slimmed.modules.front().cubin == blank_unlisted_kernels(program).modules.front().cubin);
  REQUIRE(slimmed.regions.front().notes.size() == 1);
  CHECK(slimmed.regions.front().notes.front().text.find("'.xebug_frame'") != std::string::npos);
}

TEST_CASE_FIXTURE(TwoKernels, "export removes a kernel that is listed but never launched") {
  program.regions.front().call.operations.pop_back();
  const Program exported = run_export_passes(program, {}, {"early-start"});
  CHECK(exported.kernels.size() == 1);
  CHECK(exported.modules.front().cubin == with_only({first}));
}

TEST_CASE("a module with no kernel stays while one of its variables is used") {
  ProgramBuilder builder;
  builder.use_module(Blob::copy_of(bytes_of("unused")));
  const ModuleId data = builder.use_module(Blob::copy_of(bytes_of("data")));
  const BufferId table = builder.constant("table", blob_of<float>({1, 2, 3, 4}));
  builder.region().buffers[table].global = Global{data, "table"};
  builder.copy(table, builder.output("y"));
  const Program program = remove_unused(builder.build());
  REQUIRE(program.modules.size() == 1);
  CHECK(program.modules.front().cubin == Blob::copy_of(bytes_of("data")));
  CHECK(program.regions.front().buffers[table].global->module == ModuleId{0});
}

}  // namespace leapp
