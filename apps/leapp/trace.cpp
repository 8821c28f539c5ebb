#include <memory>

#include "command.h"
#include "program/check.h"
#include "workflow/output.h"
#include "workflow/stages.h"

namespace leapp {
namespace {

struct Arguments {
  TraceOptions options;
  std::filesystem::path output;
  std::vector<std::string> ports;
  std::optional<uint64_t> calls;

  bool trace_on_stdout() const { return !options.dry_run && is_standard_output(output); }
};

Option port_tolerance_option(std::string names, std::vector<PortTolerance>& target,
                             std::optional<double> Port::* member, std::string help) {
  const auto set = [&target, member](const std::string& text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos) return target.push_back({std::nullopt, member, parse_tolerance(text)});
    target.push_back({text.substr(0, equals), member, parse_tolerance(text.substr(equals + 1))});
  };
  return {.names = std::move(names),
          .value_name = "[PORT=]X",
          .help = std::move(help),
          .set = set,
          .repeats = true};
}

std::vector<Option> declare(Arguments& arguments) {
  TraceOptions& options = arguments.options;
  return {path_option("-o,--output", "FILE", arguments.output,
                      "Where to write the trace (default standard output)"),
          {.names = "--region",
           .value_name = "WHAT",
           .help = "What makes a call: nvtx:NAME, profiler, kernel:NAME, or a marked region's name",
           .set = [&options](
                      const std::string& text) { options.regions.push_back(journal::parse_selector(text)); },
           .repeats = true},
          port_option(arguments.ports),
          port_tolerance_option("--rtol", options.tolerances, &Port::rtol,
                                "Relative tolerance that the ports keep"),
          port_tolerance_option("--atol", options.tolerances, &Port::atol,
                                "Absolute tolerance that the ports keep"),
          count_option("--skip", options.skip, {}, "Calls of each region to ignore first"),
          count_option("--calls", arguments.calls, {2, kMaxCases},
                       "Calls to keep as cases (default 5, or 10 with --nvidia-leapp)"),
          count_option("--every", options.every, {.least = 1}, "Keep one call in this many"),
          count_option("--watch", options.watch, {},
                       "Calls to compare after the cases (default 200 or 5 seconds' worth)"),
          flag_option("--wait", options.wait, "Let the program finish, and watch it to its end"),
          flag_option("--nvidia-leapp", options.nvidia_leapp,
                      "Trace a script that was written for NVIDIA's LEAPP"),
          flag_option("--keep-allocator", options.keep_allocator, "Leave the frameworks' memory pools on"),
          flag_option("--blank-kernels", options.blank_kernels,
                      "Zero the unused kernels in each cubin, rather than remove them"),
          flag_option("--portable", options.portable,
                      "Ask Warp for sm_75 PTX, and refuse kernels that have no PTX"),
          flag_option("--strict", options.strict,
                      "Refuse undeclared state, doubtful host ports and doubtful late changes"),
          flag_option("--expose-scalars", options.expose_scalars,
                      "Make an input of each argument that changes by no known rule"),
          flag_option("--traced-inputs-only", options.traced_inputs_only, "Replay on no made-up inputs"),
          flag_option("--no-specialise", options.no_specialising,
                      "Compile no copies of kernels for their constant arguments"),
          flag_option("--dry-run", options.dry_run, "Only list the regions and their ports")
              .excluding({"--output"}),
          count_option("--gpu-timeout", options.gpu_timeout_s, {1, 86'400},
                       "Seconds to wait for the GPU while recording, or for a loop in a replay"),
          count_option("--max-trips", options.max_trips, {1, 1'000'000'000},
                       "Trips that the model allows a loop which the host runs"),
          path_option("--save-journal", "FILE", options.save_journal,
                      "Keep the raw recording, even if it is refused"),
          path_option("--from-journal", "FILE", options.from_journal,
                      "Recover a saved recording, instead of running a program")
              .excluding({"--save-journal", "--region", "--skip", "--calls", "--every", "--watch", "--wait",
                          "--nvidia-leapp", "--keep-allocator"})};
}

}  // namespace

Command trace_command() {
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments](const GlobalOptions& global, Results& results) {
    TraceOptions options = arguments->options;
    if (options.command.empty() == options.from_journal.empty()) {
      throw usage_error("trace", options.command.empty() ? "there is no program after --"
                                                         : "--from-journal takes the place of a program");
    }
    // A script's own calls, usually up to five, may all have the same inputs. Those that leapp adds come
    // after them.
    constexpr uint64_t kCallsOfScript = 10;
    options.calls = arguments->calls.value_or(options.nvidia_leapp ? kCallsOfScript : options.calls);
    options.ports = parse_port_changes(arguments->ports);
    options.device = static_cast<int>(global.device);
    options.divert_output = global.json || arguments->trace_on_stdout();
    results.publish(trace_to_file(options, arguments->output));
  };
  return {.name = "trace",
          .summary = "Record the program after --, recover its regions and prove them by replay",
          .example = "leapp trace -o policy.leapp -- python policy.py",
          .options = declare(*arguments),
          .take_program = [arguments](auto words) { arguments->options.command = std::move(words); },
          .destinations = [arguments] { return Destinations{arguments->trace_on_stdout()}; },
          .run = run};
}

}  // namespace leapp
