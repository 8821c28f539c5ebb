// The runtime on a driver for CUDA 12.4. tests/record/test_older_drivers.py runs whole models there.

#include "code/cubin_needs.h"
#include "code/ptx_rewrite.h"
#include "runtime/harness.h"
#include "runtime/kernel_images.h"
#include "runtime/modules.h"
#include "support/problem.h"

namespace leapp {
namespace {

struct OlderDriver {
  Switch older{"LEAPP_STAND_IN_DRIVER", "12040"};
  Context context{find_device(0)};
  CurrentContext current{context};
};

TEST_CASE_FIXTURE(OlderDriver, "all the runtime's own kernels compile as PTX 8.4") {
  for (const char* architecture : {"87", "90"}) {
    const Switch gpu{"LEAPP_STAND_IN_ARCHITECTURE", architecture};
    for (const auto& [kernels, symbol] : {std::pair{OwnKernels::kTransfers, kLinearCopiesSymbol},
                                          {OwnKernels::kCondition, kSetConditionSymbol},
                                          {OwnKernels::kScalars, kSetArgumentsSymbol}}) {
      CHECK(find_function(load_own_kernels(kernels, find_device(0)).get(), symbol) != nullptr);
    }
  }
}

TEST_CASE_FIXTURE(OlderDriver, "a launch goes without the preferences that the driver does not know") {
  const Program program = running_total().build();
  const Lowering lowering{find_device(0), program, program.regions.front()};
  Memory target{Place::kDevice};
  DriverLaunch launch = lowering.store_word(address_of(target.data()), bits(5));
  launch.shape.shared_carveout = 50;
  REQUIRE(issue_launch(launch, nullptr) == CUDA_SUCCESS);
  REQUIRE(cuStreamSynchronize(nullptr) == CUDA_SUCCESS);
  CHECK(target.get().front() == 5);
}

TEST_CASE_FIXTURE(OlderDriver, "a branch with two sides runs one of them, though that changes its flag") {
  KernelBuilder builder;
  // What the driver compiles stands for machine code from CUDA 12.
  const Module source{.ptx = Blob::copy_of(bytes_of(
                          lower_ptx_version(text_of(map_file(LEAPP_STAND_IN_PTX).bytes), kOldestDriver)))};
  const Bytes cubin = compile_ptx(source, find_device(0));
  REQUIRE(read_cubin_needs(cubin).driver_version == 0);
  const BufferId y = builder.output("y");
  const BufferId flag = builder.scratch("flag", sizeof(int));
  const auto test = [&] { builder.each("exceeds", {.reads = {y}, .writes = {flag}, .scalars = {bits(1)}}); };
  builder.scale(builder.input("x"), y, 1);
  test();
  Branch branch{.flag = {{flag}}};
  for (const float factor : {0.125F, 16.0F}) {
    builder.scale(y, y, factor);
    test();
    branch.sides.push_back(builder.take_block(2));
  }
  builder.add(make_operation(std::move(branch)));
  Program program = builder.build();
  for (Module& module : program.modules) module.cubin = Blob::copy_of(cubin);
  Session session{load_model(program)};
  CHECK(call(session, {Floats(4, 4)})[0] == Floats(4, 0.5));
  CHECK(call(session, {Floats(4, 1)})[0] == Floats(4, 16));
  CHECK(call(session, {Floats(4, 2)})[0] == Floats(4, 0.25));

  SUBCASE("as a switch, it is refused until CUDA 12.8") {
    std::get<Branch>(program.regions.front().call.operations.back().action).by_index = true;
    check_fails(ExitCode::kNoGpu, "it has a switch node, which needs a driver for CUDA 12.8",
                [&] { load_model(program); });
    const Switch newer{"LEAPP_STAND_IN_DRIVER", "12080"};
    Session switching{load_model(program)};
    CHECK(call(switching, {Floats(4, 4)})[0] == Floats(4, 64));
  }
}

}  // namespace
}  // namespace leapp
