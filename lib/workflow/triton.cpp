#include "workflow/triton.h"

#include <set>

#include "base/folder_locks.h"
#include "base/links.h"
#include "base/log.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "report/escape.h"
#include "workflow/installation.h"
#include "workflow/port_files.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr const char* kConfigName = "config.pbtxt";
constexpr std::string_view kPythonModel = R"(import os
import sys

# Some builds of Triton's Python ignore this variable.
sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))

from leapp_cuda.triton_backend import TritonPythonModel
)";

/// A config's first line, by which a later export tells whether someone has edited the rest.
std::string seal_of(std::string_view config) {
  return formatted("# Written by leapp export-onnx: {}\n", to_hex(digest_of(bytes_of(config))));
}

/// The config has such a line for every other file, which changes with its name or its contents.
std::string receipt_of(const fs::path& folder, const fs::path& file) {
  const std::string name = file.lexically_relative(folder).string();
  const std::string contents = to_hex(digest_of(map_file(file).bytes));
  return formatted("# File: {}\n", to_hex(digest_of(bytes_of(contents + name))));
}

bool is_as_exported(const fs::path& folder, const fs::directory_entry& entry, std::string_view config) {
  const fs::path name = entry.path().lexically_relative(folder);
  if (entry.is_symlink()) return false;
  if (entry.is_directory()) return name == "1" || name == "1/__pycache__" || name == "initial_state";
  if (!entry.is_regular_file()) return false;
  if (name == kConfigName) return config.starts_with(seal_of(config.substr(config.find('\n') + 1)));
  return name.parent_path() == "1/__pycache__" ||
         config.find(receipt_of(folder, entry.path())) != std::string_view::npos;
}

void require_replaceable(const fs::path& folder) {
  if (!fs::exists(fs::symlink_status(folder))) return;
  const auto refusal = [&](const fs::path& path) {
    return Error{{.summary = formatted("will not replace '{}'", folder.string()),
                  .cause = formatted("'{}' is not as an export left it", path.string()),
                  .remedy = "move it away, or export into another repository and copy what you need"}};
  };
  if (!fs::is_directory(fs::symlink_status(folder))) throw refusal(folder);
  const fs::directory_entry config{folder / kConfigName};
  const std::string text{config.is_regular_file() ? text_of(map_file(config.path()).bytes) : ""};
  if (config.exists() && !is_as_exported(folder, config, text)) throw refusal(config.path());
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    if (!is_as_exported(folder, entry, text)) throw refusal(entry.path());
  }
}

}  // namespace

TritonFolder::TritonFolder(TritonOptions options, const fs::path& model)
    : options_(std::move(options)), path_(options_.repository / file_stem(model_stem(model))) {
  if (options_.backend == TritonBackend::kOnnxRuntime && options_.adapter.empty()) {
    options_.adapter = find_adapter(Adapter::kOnnxRuntime);
  }
  const bool relative = !options_.adapter.empty() && options_.adapter.is_relative();
  if (relative || !is_utf8(options_.adapter.string())) {
    throw Error{
        {.summary = formatted("cannot name '{}' in Triton's configuration", options_.adapter.string()),
         .cause = relative ? "that path is not absolute" : "that path is not UTF-8",
         .remedy = "give another with --triton-adapter"}};
  }
  require_outside(model);
  require_port_folder(options_.repository, "--triton");
  const fs::path target = follow_links(path_);
  if (!fs::exists(fs::symlink_status(target))) return;
  const FolderLocks lock{{target.parent_path()}};  // or another export could replace the folder meanwhile
  require_replaceable(target);
}

void TritonFolder::require_outside(const fs::path& file) const {
  const fs::path place = fs::weakly_canonical(fs::absolute(follow_links(file)));
  if (*place.lexically_relative(fs::weakly_canonical(fs::absolute(path_))).begin() == "..") return;
  throw Error{{.summary = formatted("cannot write '{}'", file.string()),
               .cause = formatted("it would be lost when '{}' is replaced", path_.string()),
               .remedy = "write it elsewhere: the repository gets a copy of what it needs"}};
}

void TritonFolder::describe(const Program& program) {
  config_ = triton_config(program, options_.backend, options_.adapter.string());
  for (const std::string& warning : config_.warnings) log(LogLevel::kWarning, warning);
}

void TritonFolder::fill(const fs::path& folder, const Program& program, const StagedModel& model) const {
  const fs::path version = folder / "1";
  fs::create_directories(version);
  AtomicFile copy{version / "model.onnx"};
  write_with_renamed_inputs(program, model, config_.renamed_inputs,
                            [&](ByteSpan piece) { copy.write(piece); });
  copy.commit();
  // The model refers to its data by name.
  if (const auto& data = model.files.external_data)
    write_file(version / data->path.filename(), model.external_data.bytes);
  if (options_.backend == TritonBackend::kPython) write_file(version / "model.py", bytes_of(kPythonModel));
  for (const TritonState& state : config_.initial_states) {
    fs::create_directory(folder / "initial_state");
    write_file(folder / "initial_state" / state.file_name, state.value.bytes());
  }
  std::set<std::string> receipts;  // sorted, so that the export is reproducible
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file()) receipts.insert(receipt_of(folder, entry.path()));
  }
  std::string text = config_.text;
  for (const std::string& receipt : receipts) text += receipt;
  write_file(folder / kConfigName, bytes_of(seal_of(text) + text));
}

fs::path TritonFolder::stage(const Program& program, const StagedModel& model, FileSet& set) const {
  try {
    fs::create_directories(options_.repository);
  } catch (const fs::filesystem_error& error) {
    throw write_error(error);
  }
  set.add_folder(path_, [&](const fs::path& folder) {
    try {
      fill(folder, program, model);
      require_replaceable(follow_links(path_));
    } catch (const fs::filesystem_error& error) {
      throw write_error(error);
    }
  });
  return path_;
}

Error TritonFolder::write_error(const fs::filesystem_error& error) const {
  return Error{{.summary = formatted("cannot write '{}'", path_.string()),
                .cause = error.code().message(),
                .remedy = "check that there is free space, and that the repository can be written"}};
}

}  // namespace leapp
