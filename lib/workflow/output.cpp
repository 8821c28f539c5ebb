#include "workflow/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/links.h"
#include "base/progress.h"
#include "base/text.h"
#include "container/program_file.h"
#include "workflow/input.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// /dev/null and other devices do not count: nothing is lost by sharing one.
bool is_open_as(const fs::path& path, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 && !S_ISCHR(named.st_mode) &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

Error clash(const fs::path& output, const std::string& other) {
  return Error{{.summary = formatted("will not write '{}'", output.string()),
                .cause = formatted("it is the same file as {}, which this command needs", other),
                .remedy = "choose another path"}};
}

}  // namespace

bool is_standard_output(const fs::path& path) {
  return is_standard_stream(path) || is_open_as(path, STDOUT_FILENO);
}

void require_distinct(const fs::path& output, const fs::path& other) {
  if (output.empty() || other.empty()) return;
  std::error_code unknown;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(follow_links(output)), unknown);
  const bool same_name =
      !unknown && resolved == fs::weakly_canonical(fs::absolute(follow_links(other)), unknown);
  if (same_name || fs::equivalent(output, other, unknown)) throw clash(output, "'" + other.string() + "'");
}

void require_not_input(const fs::path& output, const fs::path& input) {
  if (!is_standard_stream(input)) {
    require_distinct(output, input);
  } else if (is_open_as(output, STDIN_FILENO)) {
    throw clash(output, "standard input");
  }
}

void require_writable(const fs::path& path) {
  std::error_code unknown;
  if (is_standard_output(path) || fs::is_other(path, unknown)) {
    throw Error{{.summary = formatted("cannot write '{}'", path.string()),
                 .cause = "it is a stream or a device, and this output must be a file",
                 .remedy = "name a regular file"}};
  }
  const AtomicFile never_committed{path};
}

// `validate --junit policy.onnx`, with the report's name forgotten, must not cost the model. Traces, models
// and cases all start with bytes that no text has.
void require_text_output(const fs::path& path, const std::string& option) {
  require_writable(path);
  if (access(path.c_str(), R_OK) != 0) return;
  const SharedBytes file = map_file(path);
  const ByteSpan start = file.bytes.first(std::min<size_t>(file.bytes.size(), 256));
  if (std::ranges::all_of(start, [](std::byte byte) { return byte >= std::byte{'\t'}; })) return;
  throw Error{{.summary = formatted("will not replace '{}' with a report", path.string()),
               .cause = "it holds binary data, and may be an input",
               .remedy = formatted("give {} the name of the report", option)}};
}

TraceOutput::TraceOutput(const fs::path& path) {
  if (!is_standard_output(path)) {
    path_ = path;
    file_.emplace(path);
  }
  if (isatty(file_ ? file_->descriptor() : STDOUT_FILENO) != 0) {
    throw Error{{.summary = "will not write a trace to a terminal",
                 .cause = "a trace is binary data",
                 .remedy = "name a file with -o, or pipe it to the next stage"}};
  }
}

SizedFile TraceOutput::write(const Program& program) {
  const Progress progress{"writing the trace"};
  SizedFile saved{.path = path_};
  write_trace(program, [&](ByteSpan piece) {
    if (file_) {
      file_->write(piece);
    } else {
      write_all(STDOUT_FILENO, piece, "standard output");
    }
    saved.size_bytes += piece.size();
  });
  if (file_) file_->commit();
  return saved;
}

}  // namespace leapp
