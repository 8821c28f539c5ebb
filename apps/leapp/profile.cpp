#include <memory>

#include "command.h"
#include "report/timeline.h"
#include "workflow/output.h"
#include "workflow/running.h"

namespace leapp {

Command profile_command() {
  struct Arguments {
    std::filesystem::path path;
    std::filesystem::path timeline;
    ProfileOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  ProfileOptions& options = arguments->options;
  const auto run = [arguments](const GlobalOptions& global, Results& results) {
    arguments->options.device = static_cast<int>(global.device);
    if (!arguments->timeline.empty()) {
      require_text_output(arguments->timeline, "--timeline");
      arguments->options.timeline = arguments->options.per_launch = true;
    }
    results.divert_kernel_output();
    profile_file(arguments->path, arguments->options, [&](const ProfileReport& report) {
      if (arguments->options.timeline)
        write_file(arguments->timeline, bytes_of(timeline_json(report.profile)));
      results.publish(report);
    });
  };
  return {.name = "profile",
          .summary = "Time a trace or a model, inside one profiler range",
          .example = "nsys profile --capture-range=cudaProfilerApi leapp profile actor.onnx",
          .options =
              {program_file_option(arguments->path),
               count_option("--warmup", options.warmup, {0, kMaxProfileIterations}, "Calls before the range"),
               count_option("--iterations", options.iterations, {1, kMaxProfileIterations}, "Calls to time"),
               flag_option("--per-launch", options.per_launch, "Also time each operation alone"),
               path_option("--timeline", "FILE", arguments->timeline,
                           "The same, and write a trace that Perfetto opens"),
               flag_option("--serial", options.serial, "Run the operations in one chain, with no overlap"),
               flag_option("--tune", options.tune, "First time several schedules, and keep the fastest")},
          .run = run};
}

}  // namespace leapp
