#include <memory>

#include "command.h"
#include "report/dot.h"
#include "workflow/output.h"
#include "workflow/pictures.h"
#include "workflow/stages.h"

namespace leapp {
namespace {

struct Arguments {
  std::filesystem::path path;
  bool dot = false;
  std::filesystem::path svg;
};

void inspect(const Arguments& arguments, bool json, Results& results) {
  const bool svg_to_file = !is_standard_output(arguments.svg);
  const bool picture_on_stdout = arguments.dot || (!arguments.svg.empty() && !svg_to_file);
  if (json && picture_on_stdout) {
    throw usage_error("inspect", "the picture and --json cannot both go to standard output");
  }
  if (!arguments.svg.empty()) require_graphviz();
  if (svg_to_file) require_text_output(arguments.svg, "--svg");

  const InspectReport report = inspect_file(arguments.path);
  const Program& program = report.file.program;
  if (picture_on_stdout)
    return results.publish_text(arguments.dot ? dot_picture(program) : svg_picture(program));
  if (svg_to_file) write_file(arguments.svg, bytes_of(svg_picture(program)));
  if (json || !svg_to_file) results.publish(report);
}

}  // namespace

Command inspect_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "inspect",
          .summary = "Show the ports, operations, effects and sizes of a trace or a model, or draw them",
          .example = "leapp inspect actor.onnx",
          .options = {program_file_option(arguments->path),
                      flag_option("--dot", arguments->dot, "Print a picture in Graphviz's language"),
                      path_option("--svg", "FILE", arguments->svg, "Draw the picture with Graphviz")
                          .excluding({"--dot"})},
          .run = [arguments](const GlobalOptions& global, Results& results) {
            inspect(*arguments, global.json, results);
          }};
}

}  // namespace leapp
