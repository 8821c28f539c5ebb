#include "workflow/triton.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <set>

#include "base/text.h"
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

/// A hidden folder beside `path`, which is removed with what it holds by then. An interruption waits for
/// that.
class Staging {
 public:
  explicit Staging(const fs::path& path) : path_(path.parent_path() / formatted(".leapp-{}", getpid())) {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &signals_);
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

  fs::path folder() const { return path_ / "new"; }

  void move_to(const fs::path& path) const {
    if (renameat2(AT_FDCWD, folder().c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) return;
    // Either nothing is there, or this is a file system such as NFS, which cannot exchange.
    if (fs::exists(path)) fs::rename(path, path_ / "old");
    fs::rename(folder(), path);
  }

 private:
  fs::path path_;
  sigset_t signals_{};
};

}  // namespace

TritonFolder::TritonFolder(TritonOptions options, const fs::path& model)
    : options_(std::move(options)), path_(options_.repository / file_stem(model.stem().string())) {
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
  require_port_folder(options_.repository);
  require_replaceable(path_);
}

void TritonFolder::require_outside(const fs::path& file) const {
  const fs::path place = fs::weakly_canonical(fs::absolute(file));
  if (*place.lexically_relative(fs::weakly_canonical(fs::absolute(path_))).begin() == "..") return;
  throw Error{{.summary = formatted("cannot write '{}'", file.string()),
               .cause = formatted("it would be lost when '{}' is replaced", path_.string()),
               .remedy = "write it elsewhere: the repository gets a copy of what it needs"}};
}

void TritonFolder::describe(const Program& program) {
  config_ = triton_config(program, options_.backend, options_.adapter.string());
}

void TritonFolder::fill(const fs::path& folder, const WrittenModel& model) const {
  const fs::path version = folder / "1";
  fs::create_directories(version);
  fs::copy_file(model.model.path, version / "model.onnx");
  // The model refers to its data by name.
  if (const auto& data = model.external_data) fs::copy_file(data->path, version / data->path.filename());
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

fs::path TritonFolder::write(const WrittenModel& model) const try {
  const Staging staging{path_};
  fs::remove_all(staging.folder());
  fill(staging.folder(), model);
  require_replaceable(path_);
  staging.move_to(path_);
  return path_;
} catch (const fs::filesystem_error& error) {
  throw Error{{.summary = formatted("cannot write '{}'", path_.string()),
               .cause = error.code().message(),
               .remedy = "check that there is free space, and that the repository can be written"}};
}

}  // namespace leapp
