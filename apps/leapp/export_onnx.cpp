#include <memory>

#include "base/text.h"
#include "command.h"
#include "workflow/stages.h"

namespace leapp {

Command export_onnx_command() {
  struct Arguments {
    std::filesystem::path input;
    std::filesystem::path model;
    std::filesystem::path description;
    ModelOptions options;
    std::vector<std::string> disabled;
  };
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments](const GlobalOptions&, Results& results) {
    results.publish(export_file(arguments->input, arguments->model, arguments->options,
                                parse_pass_names(arguments->disabled), arguments->description));
  };
  return {.name = "export-onnx",
          .summary = "Pack a trace into an ONNX model, with its cases beside it",
          .example = "leapp export-onnx actor.leapp -o actor.onnx",
          .options = {path_option("TRACE", "", arguments->input, "The trace (default standard input)"),
                      path_option("-o,--output", "MODEL", arguments->model, "The model to write").mandatory(),
                      flag_option("--external-data", arguments->options.external_data,
                                  "Keep the bundle in MODEL.data, as is done anyway above 2 GiB"),
                      flag_option("--ptx-only", arguments->options.ptx_only,
                                  "Leave the machine code out, so that every GPU compiles the PTX"),
                      path_option("--yaml", "FILE", arguments->description,
                                  "Also write a model for each region, and describe the pipeline in FILE"),
                      list_option("--disable", "PASS,...", arguments->disabled,
                                  "Switch off these passes, or all: " + joined(optional_pass_names()))
                          .offering(optional_pass_names())},
          .run = run};
}

}  // namespace leapp
