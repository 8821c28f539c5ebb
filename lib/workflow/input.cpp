#include "workflow/input.h"

#include <unistd.h>

#include "base/log.h"
#include "base/shared_file.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "container/model_nodes.h"
#include "validate/saved_case.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

void load_cases_of_each_model(ProgramFile& pipeline) {
  for (const RegionId id : pipeline.models.ids()) {
    Program alone{.regions = {pipeline.program.regions[id]}};
    const RegionModel& model = pipeline.models[id];
    read_cases(find_cases(model.path, model.hash), model.hash, alone);
    pipeline.program.regions[id].cases = std::move(alone.regions.front().cases);
  }
}

/// Other hosts look for external data only under the name that the model gives it.
void warn_of_renamed_data(const Input& input) {
  if (input.file.kind != FileKind::kModel || input.file.sizes.external_bytes == 0) return;
  for (const ModelNode& node : read_model_layout(input.bytes, input.name, input.path).nodes) {
    if (node.data_file.filename() == node.location.filename()) continue;
    return log(LogLevel::kWarning,
               formatted("{} has its data in '{}', but ONNX Runtime will look only for '{}'", input.name,
                         node.data_file.string(), node.location.string()));
  }
}

}  // namespace

bool is_standard_stream(const fs::path& path) { return path.empty() || path == "-"; }

Input read_input(const fs::path& path) {
  Input input;
  if (is_standard_stream(path)) {
    if (isatty(STDIN_FILENO) != 0) {
      throw Error{{.summary = "there is nothing to read",
                   .cause = "no file was named, and standard input is a terminal",
                   .remedy = "name a file, or pipe one in"}};
    }
    input.name = "standard input";
    input.bytes = map_descriptor(STDIN_FILENO, input.name);
  } else {
    input.path = path;
    input.name = formatted("'{}'", path.string());
    input.bytes = map_shared_file(path);
  }
  try {
    input.file = read_program_file(input.bytes, input.name, input.path);
  } catch (const Error& error) {
    // A record in a file may be old, and its stage's message long gone.
    if (!input.path && is_error_record(input.bytes.bytes)) throw EarlierFailure{error.problem()};
    throw;
  }
  warn_of_renamed_data(input);
  log(LogLevel::kDebug, formatted("read a {} of {} from {}", name_of(input.file.kind),
                                  size_text(input.file.sizes.total_bytes), input.name));
  return input;
}

Input read_trace(const fs::path& path, const std::string& command) {
  Input input = read_input(path);
  if (input.file.kind != FileKind::kTrace) {
    throw Error{{.summary = formatted("cannot run {} on {}", command, input.name),
                 .cause = formatted("it is a {}, not a trace", name_of(input.file.kind)),
                 .remedy = "give the .leapp file that it was exported from"}};
  }
  verify_blobs(input.file.program);
  return input;
}

void load_cases(Input& input, const fs::path& cases) {
  if (holds_saved_case(cases)) {
    input.file.program = read_saved_case(cases, input.file);
    return;
  }
  if (input.file.kind == FileKind::kTrace) {
    if (cases.empty()) return;
    throw Error{{.summary = formatted("cannot use '{}' with {}", cases.string(), input.name),
                 .cause = "a trace holds its own cases",
                 .remedy = "leave out --cases, or name the model"}};
  }
  if (input.file.kind == FileKind::kPipeline) {
    if (cases.empty()) return load_cases_of_each_model(input.file);
    throw Error{{.summary = formatted("cannot use '{}' with {}", cases.string(), input.name),
                 .cause = "each model of a description has its own cases beside it",
                 .remedy = "leave out --cases, or name the whole model"}};
  }
  if (cases.empty() && !input.path) {
    throw Error{{.summary = "cannot find the model's cases",
                 .cause = "a model on standard input has no file beside it",
                 .remedy = "name the model's file, or give its cases with --cases"}};
  }
  const Digest hash = *input.file.model_hash;
  read_cases(cases.empty() ? find_cases(*input.path, hash) : cases, hash, input.file.program);
}

}  // namespace leapp
