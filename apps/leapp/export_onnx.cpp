#include <memory>

#include "base/text.h"
#include "command.h"
#include "workflow/stages.h"

namespace leapp {

Command export_onnx_command() {
  struct Arguments {
    std::filesystem::path input;
    std::filesystem::path model;
    ExportOptions options;
    std::vector<std::string> disabled;
    std::string backend;
  };
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments](const GlobalOptions&, Results& results) {
    ExportOptions& options = arguments->options;
    TritonOptions& triton = options.triton;
    if (arguments->backend == "python") triton.backend = TritonBackend::kPython;
    if (triton.repository.empty() && !(arguments->backend.empty() && triton.adapter.empty())) {
      throw usage_error("export-onnx", "an option for Triton needs --triton DIR");
    }
    if (triton.backend == TritonBackend::kPython && !triton.adapter.empty()) {
      throw usage_error("export-onnx", "Triton's Python backend uses no adapter");
    }
    options.disabled = parse_pass_names(arguments->disabled);
    results.publish(export_file(arguments->input, arguments->model, options));
  };
  return {.name = "export-onnx",
          .summary = "Pack a trace into an ONNX model, with its cases beside it",
          .example = "leapp export-onnx actor.leapp -o actor.onnx",
          .options = {path_option("TRACE", "", arguments->input, "The trace (default standard input)"),
                      path_option("-o,--output", "MODEL", arguments->model, "The model to write").mandatory(),
                      flag_option("--external-data", arguments->options.model.external_data,
                                  "Keep the bundle in MODEL.data, as is done anyway above 2 GiB"),
                      flag_option("--ptx-only", arguments->options.model.ptx_only,
                                  "Leave the machine code out, so that every GPU compiles the PTX"),
                      path_option("--yaml", "FILE", arguments->options.description,
                                  "Also write a model for each region, and describe the pipeline in FILE"),
                      path_option("--triton", "DIR", arguments->options.triton.repository,
                                  "Also write the model into this Triton model repository"),
                      choice_option(
                          "--triton-backend", "NAME", {"onnxruntime", "python"},
                          [&backend = arguments->backend](const std::string& name) { backend = name; },
                          "The backend that is to serve it (default onnxruntime)"),
                      path_option("--triton-adapter", "FILE", arguments->options.triton.adapter,
                                  "The path of libleapp_onnxruntime.so on the server"),
                      list_option("--disable", "PASS,...", arguments->disabled,
                                  "Switch off these passes, or all: " + joined(optional_pass_names()))
                          .offering(optional_pass_names())},
          .run = run};
}

}  // namespace leapp
