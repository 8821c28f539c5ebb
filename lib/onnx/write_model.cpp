#include "onnx/write_model.h"

#include <onnx/checker.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "container/program_file.h"
#include "onnx/graph.h"
#include "onnx/model_bytes.h"
#include "passes/unused.h"
#include "program/check.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// A whole number of pages on x86-64 and on every ARM kernel, so that hosts can map each bundle.
constexpr uint64_t kExternalAlignment = 65'536;

std::string quoted_name(const fs::path& path) { return formatted("'{}'", path.string()); }

/// A file that is being written, and is not yet visible.
class PendingFile {
 public:
  explicit PendingFile(const fs::path& path) : file_(regular(path)), written_{path} {}

  ByteSink sink() {
    return [this](ByteSpan piece) {
      file_.write(piece);
      written_.size_bytes += piece.size();
    };
  }

  uint64_t size_bytes() const { return written_.size_bytes; }
  SharedBytes contents() const { return map_descriptor(file_.descriptor(), quoted_name(written_.path)); }

  /// Some file systems report a full disk only now.
  void flush() const {
    if (fdatasync(file_.descriptor()) == 0 || errno == EINVAL) return;
    throw errno_error("cannot write " + quoted_name(written_.path), "check that there is free space");
  }

  WrittenFile commit() {
    file_.commit();
    return written_;
  }

 private:
  static fs::path regular(const fs::path& path) {
    std::error_code ignored;
    if (!fs::exists(path, ignored) || fs::is_regular_file(path, ignored)) return path;
    throw Error{{.summary = "cannot write " + quoted_name(path),
                 .cause = "it is a folder, a device or a pipe, and an export is several files side by side",
                 .remedy = "name a file in a folder that can be written"}};
  }

  AtomicFile file_;
  WrittenFile written_;
};

onnx::ModelProto checked_model(const Program& program) {
  check_program(program);
  onnx::ModelProto model = describe_model(program);
  onnx::checker::check_model(with_empty_bundles(model));
  return model;
}

std::vector<BundlePlace> write_bundles(const Program& program, const Digest& model_hash, PendingFile& data) {
  std::vector<BundlePlace> places;
  for (const RegionId region : program.regions.ids()) {
    const uint64_t offset = round_up(data.size_bytes(), kExternalAlignment);
    data.sink()(Bytes(offset - data.size_bytes()));
    write_bundle(extract_region(program, region), model_hash, data.sink(), program.regions.size(),
                 program.edges);
    places.push_back({offset, data.size_bytes() - offset});
  }
  return places;
}

void remove_stale(const fs::path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return;
  throw errno_error(formatted("cannot remove {}, which an earlier export left", quoted_name(path)),
                    "remove it yourself: it does not belong to the new model");
}

}  // namespace

WrittenModel write_model(const Program& program, const fs::path& path, const ModelOptions& options) {
  return write_model(program, hash_program(program), path, options);
}

WrittenModel write_model(const Program& program, const Digest& model_hash, const fs::path& path,
                         const ModelOptions& options) {
  const onnx::ModelProto model = checked_model(program);
  const fs::path data_path = path.string() + ".data";
  PendingFile model_file{path};
  PendingFile cases{cases_path(path)};
  write_cases(program, model_hash, cases.sink());
  std::optional<PendingFile> initial_values;
  if (has_state(program)) {
    write_initial_values(program, model_hash, initial_values.emplace(initial_values_path(path)).sink());
  }

  // The bundles go to the data file in any case, since only their stored size shows whether they fit the
  // model.
  std::optional<PendingFile> data{std::in_place, data_path};
  const std::vector<BundlePlace> places = write_bundles(program, model_hash, *data);
  const InlineModel whole{model, places};
  if (options.external_data || whole.size_bytes() > std::min(options.inline_limit_bytes, kMaxModelBytes)) {
    model_file.sink()(bytes_of(external_model(model, places, data_path.filename().string())));
  } else {
    whole.write(data->contents().bytes, model_file.sink());
    data.reset();
  }

  model_file.flush();
  cases.flush();
  if (initial_values) initial_values->flush();
  // With no model at `path`, the data file may belong to one that has since been renamed.
  const bool stale_data = !data && fs::exists(path) && holds_bundle(data_path);
  WrittenModel written{.model_hash = model_hash};
  if (data) written.external_data = data->commit();
  if (initial_values) written.initial_values = initial_values->commit();
  written.cases = cases.commit();
  written.model = model_file.commit();
  if (stale_data) remove_stale(data_path);
  if (!initial_values && holds_initial_values(initial_values_path(path)))
    remove_stale(initial_values_path(path));
  return written;
}

}  // namespace leapp
