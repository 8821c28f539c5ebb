// libleapp_runtime.so, as its users see it.

#include <leapp/runtime.h>

#include <set>
#include <sstream>

#include "base/child.h"
#include "container/model_nodes.h"
#include "cuda/context.h"
#include "cuda/handles.h"
#include "onnx/write_model.h"
#include "runtime/c_client.h"
#include "stand_in/fixture.h"

namespace leapp {
namespace {

const Floats kX{1, 2, 3, 4};

struct Exported {
  explicit Exported(const Program& program = running_total().build(), const ModelOptions& options = {}) {
    write_model(program, path, options);
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "model.onnx";
};

void check_status(leapp_status status, leapp_status expected, const std::string& words) {
  const std::string message = leapp_last_error();
  INFO(message);
  CHECK(status == expected);
  CHECK(message.find(words) != std::string::npos);
  CHECK(message.find("remedy: ") != std::string::npos);
}

Floats step(leapp_session* session) {
  Floats y(4);
  const void* input = kX.data();
  void* output = y.data();
  CHECK(leapp_session_run(session, &input, 1, &output, 1, nullptr) == LEAPP_OK);
  return y;
}

/// The last word of each line that holds `marker`, in what a tool says of the library.
std::set<std::string> last_words(std::vector<std::string> command, const std::string& marker) {
  command.emplace_back(LEAPP_RUNTIME_LIBRARY);
  const ChildResult result = run_tool(command, std::chrono::minutes{1});
  REQUIRE(result.succeeded());
  std::set<std::string> words;
  std::istringstream lines{result.output};
  for (std::string line; std::getline(lines, line);) {
    if (line.find(marker) != std::string::npos) words.insert(line.substr(line.rfind(' ') + 1));
  }
  return words;
}

TEST_CASE("a C program runs a model, with or without external data, and everything is freed") {
  const uint64_t objects = stand_in_live_objects();
  for (const bool external : {false, true}) {
    Floats y(4);
    const Exported model{running_total().build(), {.external_data = external}};
    CHECK(run_from_c(model.path.c_str(), kX.data(), y.data(), 3) == LEAPP_OK);
    CHECK(y == Floats{206, 212, 218, 224});
  }
  CHECK(stand_in_live_objects() == objects);
}

TEST_CASE("a model opened from memory no longer needs that memory") {
  KernelBuilder builder = running_total();
  builder.variable("counter", BufferKind::kPersistent, {});  // so that each session loads the cubin
  Bytes bytes = Blob::copy_of(map_file(Exported{builder.build()}.path).bytes).bytes();
  leapp_model* model = nullptr;
  REQUIRE(leapp_model_open_memory(bytes.data(), bytes.size(), 0, &model) == LEAPP_OK);
  std::ranges::fill(bytes, std::byte{0xFF});

  leapp_session* session = nullptr;
  REQUIRE(leapp_session_create(model, &session) == LEAPP_OK);
  CHECK(step(session) == Floats{202, 204, 206, 208});
  Floats state(4);
  CHECK(leapp_session_get_state(session, 0, state.data(), 16, nullptr) == LEAPP_OK);
  CHECK(state == Floats{101, 102, 103, 104});
  CHECK(leapp_session_set_state(session, 0, kX.data(), 16, nullptr) == LEAPP_OK);
  CHECK(step(session) == Floats{4, 8, 12, 16});
  CHECK(leapp_session_reset(session, nullptr) == LEAPP_OK);
  CHECK(leapp_session_wait(session) == LEAPP_OK);
  CHECK(step(session) == Floats{202, 204, 206, 208});
  leapp_session_close(session);

  uint64_t current = 0;
  uint64_t peak = 0;
  CHECK(leapp_model_memory(model, &current, &peak) == LEAPP_OK);
  CHECK(current < peak);
  leapp_model_close(model);
}

TEST_CASE("a node's bundle opens from host or device memory, with its state as an input and an output") {
  const Exported exported;
  const ModelNode node = read_model_layout(map_file(exported.path), "the model", {}).nodes.front();
  const ByteSpan bundle = node.bundle.bytes;
  const Context context{find_device(0)};
  const CurrentContext current{context};
  const DeviceMemory on_device = allocate_device(bundle.size());
  std::memcpy(on_device.get(), bundle.data(), bundle.size());
  leapp_model* model = nullptr;
  check_status(leapp_model_open_node(bundle.data(), bundle.size(), "{}", 0, &model), LEAPP_BAD_INPUT,
               "does not describe its bundle");
  for (const void* source : std::array<const void*, 2>{bundle.data(), on_device.get()}) {
    REQUIRE(leapp_model_open_node(source, bundle.size(), node.runtime_metadata.c_str(), LEAPP_DEVICE_CURRENT,
                                  &model) == LEAPP_OK);
    CHECK(leapp_model_device(model) == 0);
    CHECK(leapp_model_port_count(model, LEAPP_ROLE_STATE) == 0);
    CHECK(std::string{leapp_model_port(model, LEAPP_ROLE_OUTPUT, 0)->name} == "total_out");
    leapp_session* session = nullptr;
    REQUIRE(leapp_session_create(model, &session) == LEAPP_OK);
    CHECK(leapp_session_set_schedule(session, LEAPP_SCHEDULE_IN_ORDER) == LEAPP_OK);
    Floats total(4, 10);
    Floats y(4);
    const std::array<const void*, 2> inputs{kX.data(), total.data()};
    const std::array<void*, 2> outputs{total.data(), y.data()};
    CHECK(leapp_session_run(session, inputs.data(), 2, outputs.data(), 2, nullptr) == LEAPP_OK);
    CHECK(std::vector{total, y} == std::vector{Floats{11, 12, 13, 14}, Floats{22, 24, 26, 28}});
    leapp_session_close(session);
    leapp_model_close(model);
  }
}

TEST_CASE("a failed guard is a status, after which the state is as it was and the session goes on") {
  Bytes bytes = Blob::copy_of(map_file(Exported{guarded_total().build()}.path).bytes).bytes();
  leapp_model* model = nullptr;
  REQUIRE(leapp_model_open_memory(bytes.data(), bytes.size(), 0, &model) == LEAPP_OK);
  std::ranges::fill(bytes, std::byte{0xFF});
  leapp_session* session = nullptr;
  REQUIRE(leapp_session_create(model, &session) == LEAPP_OK);
  CHECK(step(session) == Floats{202, 204, 206, 208});

  const Floats strays(4, 9);
  Floats y(4, -1);
  const void* input = strays.data();
  void* output = y.data();
  check_status(leapp_session_run(session, &input, 1, &output, 1, nullptr), LEAPP_CALL_FAILED, "test.py:7");
  CHECK(leapp_session_wait(session) == LEAPP_OK);
  CHECK(y == Floats(4, -1));
  Floats state(4);
  CHECK(leapp_session_get_state(session, 0, state.data(), 16, nullptr) == LEAPP_OK);
  CHECK(state == Floats{101, 102, 103, 104});
  CHECK(step(session) == Floats{204, 208, 212, 216});
  leapp_session_close(session);
  leapp_model_close(model);
}

TEST_CASE("ports are listed by role, pruned ones included") {
  KernelBuilder builder = running_total();
  builder.region().ports.add(
      {.name = "gone", .role = PortRole::kOutput, .type = {Dtype::kInt64, {2, 3}}, .pruned = true});
  for (Case& each : builder.region().cases) each.values.emplace_back();
  leapp_model* model = nullptr;
  REQUIRE(leapp_model_open(Exported{builder.build()}.path.c_str(), 0, &model) == LEAPP_OK);
  CHECK(leapp_model_port_count(model, LEAPP_ROLE_INPUT) == 1);
  CHECK(std::string{leapp_model_port(model, LEAPP_ROLE_STATE, 0)->name} == "total");
  CHECK(leapp_model_port(model, LEAPP_ROLE_OUTPUT, 0)->pruned == 0);
  CHECK(leapp_model_port(model, LEAPP_ROLE_OUTPUT, 2) == nullptr);
  const leapp_port& gone = *leapp_model_port(model, LEAPP_ROLE_OUTPUT, 1);
  CHECK(gone.dtype == LEAPP_INT64);
  CHECK(Shape(gone.shape, gone.shape + gone.rank) == Shape{2, 3});
  CHECK(gone.size_bytes == 48);
  CHECK(gone.pruned == 1);
  leapp_model_close(model);
}

TEST_CASE_FIXTURE(Exported, "a failure is a status with a message") {
  Floats y(4);
  const auto run = [&](const std::filesystem::path& file) {
    return run_from_c(file.c_str(), kX.data(), y.data(), 1);
  };
  check_status(run(folder.path() / "absent.onnx"), LEAPP_BAD_INPUT, "absent.onnx");
  {
    const Switch no_device{"LEAPP_STAND_IN_NO_DEVICE"};
    check_status(run(path), LEAPP_NO_GPU, "cannot find a usable GPU");
  }
  {
    const Switch fault{"LEAPP_STAND_IN_FAIL_LAUNCH"};
    check_status(run(path), LEAPP_CALL_FAILED, "a kernel faulted");
  }
  leapp_model* model = nullptr;
  const SharedBytes file = map_file(path);
  check_status(leapp_model_open_memory(file.bytes.data(), file.bytes.size() / 2, 0, &model), LEAPP_BAD_INPUT,
               "the model in memory");
  check_status(leapp_model_open(nullptr, 0, &model), LEAPP_BAD_INPUT, "`path` is null");
  check_status(leapp_session_run(nullptr, nullptr, 0, nullptr, 0, nullptr), LEAPP_BAD_INPUT,
               "`session` is null");
  CHECK(model == nullptr);
  CHECK(leapp_model_port_count(model, LEAPP_ROLE_INPUT) == 0);
}

TEST_CASE("the library exports what its header declares, and nothing else") {
  std::set<std::string> declared;
  std::ifstream header{LEAPP_SOURCE_DIR "/lib/runtime/include/leapp/runtime.h"};
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with("LEAPP_API")) continue;
    line.resize(line.find('('));
    declared.insert(line.substr(line.rfind(' ') + 1));
  }
  CHECK(declared.contains("leapp_session_run"));
  CHECK(last_words({LEAPP_NM, "--dynamic", "--defined-only"}, " ") == declared);
}

TEST_CASE("the library needs only the system's C and C++ libraries") {
  const std::set<std::string> needed = last_words({LEAPP_OBJDUMP, "-p"}, "NEEDED");
  CHECK(needed.contains("libc.so.6"));
  const std::array allowed{"libc.so",     "libm.so",  "libdl.so",   "libpthread.so", "libstdc++.so",
                           "libgcc_s.so", "ld-linux", "libasan.so", "libubsan.so"};
  for (const std::string& library : needed) {
    CHECK_MESSAGE(std::ranges::any_of(allowed, [&](const char* name) { return library.starts_with(name); }),
                  library);
  }
}

}  // namespace
}  // namespace leapp
