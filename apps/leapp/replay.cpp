#include <memory>

#include "command.h"
#include "workflow/running.h"

namespace leapp {
namespace {

std::vector<Option> declare(ReplayRequest& request) {
  return {program_file_option(request.path),
          list_option("-i,--input", "[NAME=]FILE", request.inputs,
                      "An input or a state from a .npy file or a number, or several from .safetensors"),
          count_option("--case", request.case_index, {}, "Take the inputs from this case, counted from 0")
              .excluding({"--input"}),
          cases_option(request.cases),
          count_option("--steps", request.options.steps, {.least = 1},
                       "Calls to make, carrying state (default 1, or the inputs' extra leading axis)"),
          count_option("--seed", request.options.seed, {.most = UINT64_MAX},
                       "Start the model's random numbers from this seed"),
          path_option("-o,--output", "DIR", request.folder, "The folder for the last outputs and state")
              .mandatory()};
}

}  // namespace

Command replay_command() {
  const auto request = std::make_shared<ReplayRequest>();
  const auto run = [request](const GlobalOptions& global, Results& results) {
    if (!request->cases.empty() && !request->case_index) throw usage_error("replay", "--cases needs --case");
    request->options.device = static_cast<int>(global.device);
    results.divert_kernel_output();
    results.publish(replay_file(*request));
  };
  return {.name = "replay",
          .summary = "Run a trace or a model on given inputs, and save its outputs",
          .example = "leapp replay actor.onnx -i obs=obs.npy -o out",
          .options = declare(*request),
          .run = run};
}

}  // namespace leapp
