// libleapp_runtime.so while the model's file is rewritten in place, and in a forked child.

#include <fcntl.h>
#include <leapp/runtime.h>

#include <atomic>
#include <thread>

#include "base/child.h"
#include "container/sample_program.h"
#include "onnx/write_model.h"
#include "stand_in/fixture.h"

namespace leapp {
namespace {

namespace fs = std::filesystem;

/// A file with this many bytes is mapped, rather than read at once.
constexpr size_t kMappedBytes = size_t{2} << 20;

/// The running total, with a buffer that every reset must restore to `initial`.
Program with_workspace(const Blob& initial) {
  KernelBuilder builder = running_total();
  const BufferId workspace = builder.buffer("workspace", BufferKind::kPersistent, initial.size(), initial);
  builder.scale(workspace, workspace, 2);
  return builder.build();
}

Bytes contents(const fs::path& path) { return Blob::copy_of(map_file(path).bytes).bytes(); }

/// Does what `cp` does.
void overwrite(const fs::path& path, ByteSpan bytes) {
  const Descriptor file{open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)};
  write_all(file.get(), bytes, "the model");
}

bool last_error_has(std::string_view words) {
  return std::string_view{leapp_last_error()}.find(words) != std::string_view::npos;
}

struct OpenModel {
  void open(const Program& program) {
    write_model(program, path);
    REQUIRE(leapp_model_open(path.c_str(), 0, &model) == LEAPP_OK);
    REQUIRE(leapp_session_create(model, &session) == LEAPP_OK);
  }

  /// The first element of the output for an input of zeros; 0 if the call fails.
  float step() const {
    const Floats x(kCount);
    Floats y(kCount);
    const void* input = x.data();
    void* output = y.data();
    return leapp_session_run(session, &input, 1, &output, 1, nullptr) == LEAPP_OK ? y.front() : 0;
  }

  OpenModel() = default;
  OpenModel(const OpenModel&) = delete;
  OpenModel& operator=(const OpenModel&) = delete;
  ~OpenModel() {
    leapp_session_close(session);
    leapp_model_close(model);
  }

  TemporaryFolder folder;
  fs::path path = folder.path() / "m.onnx";
  leapp_model* model = nullptr;
  leapp_session* session = nullptr;
};

TEST_CASE_FIXTURE(OpenModel, "a reset needs no file when the initial values are few") {
  open(with_workspace(noise(kMappedBytes)));
  overwrite(path, {});
  CHECK(leapp_session_reset(session, nullptr) == LEAPP_OK);
  CHECK(step() == 200);
}

TEST_CASE_FIXTURE(OpenModel,
                  "a reset that cannot read large initial values fails, and so does the next call") {
  open(with_workspace(noise(size_t{65} << 20)));
  const Bytes original = contents(path);
  for (const Bytes& replacement : {Bytes{}, Bytes(original.size())}) {
    overwrite(path, replacement);
    CHECK(leapp_session_reset(session, nullptr) == LEAPP_BAD_INPUT);
    CHECK(last_error_has("rewrote the file"));
    CHECK(step() == 0);
    leapp_session* second = nullptr;
    CHECK(leapp_session_create(model, &second) == LEAPP_BAD_INPUT);
  }
  overwrite(path, original);
  CHECK(leapp_session_reset(session, nullptr) == LEAPP_OK);
  CHECK(step() == 200);
}

TEST_CASE_FIXTURE(OpenModel, "a model that is rewritten while it loads either opens or is refused") {
  write_model(with_workspace(noise(kMappedBytes)), path);
  const Bytes original = contents(path);
  std::atomic<int> copies = 0;
  constexpr int kCopies = 200;
  const std::jthread copier{[&] {
    for (; copies < kCopies; ++copies) {
      overwrite(path, original);
      std::this_thread::sleep_for(std::chrono::microseconds{20 * copies});
    }
  }};
  while (copies < kCopies) {
    leapp_model_file* file = nullptr;
    for (const leapp_status status :
         {leapp_model_open(path.c_str(), 0, &model), leapp_model_file_open(path.c_str(), &file)}) {
      REQUIRE((status == LEAPP_OK || status == LEAPP_BAD_INPUT));
    }
    leapp_model_file_close(file);
    leapp_model_close(std::exchange(model, nullptr));
  }
}

TEST_CASE_FIXTURE(OpenModel, "a bundle that a host has been given outlasts the truncation of its file") {
  write_model(with_workspace(noise(kMappedBytes)), path);
  leapp_model_file* file = nullptr;
  REQUIRE(leapp_model_file_open(path.c_str(), &file) == LEAPP_OK);
  overwrite(path, {});
  size_t size_bytes = 0;
  const auto* bundle = static_cast<const char*>(leapp_model_file_bundle(file, 0, &size_bytes));
  CHECK(std::string_view{bundle, size_bytes}.ends_with("LEAPPEND"));
  leapp_model_file_close(file);
}

TEST_CASE_FIXTURE(OpenModel, "a forked child cannot run its parent's session, and closing frees nothing") {
  open(running_total().build());
  const ChildResult child = run_forked(
      [&]() -> std::string {
        const uint64_t objects = stand_in_live_objects();
        const bool refused = step() == 0 && last_error_has("before a fork");
        leapp_session_close(session);
        leapp_model_close(model);
        return refused && stand_in_live_objects() == objects ? "as expected" : "";
      },
      std::chrono::seconds{20});
  CHECK(child.output == "as expected");
  CHECK(step() == 200);
}

}  // namespace
}  // namespace leapp
