// <leapp/runtime.h>, over Model and Session. No exception leaves this file.

#include <leapp/runtime.h>

#include <array>
#include <deque>

#include "base/error.h"
#include "base/owning_process.h"
#include "base/shared_file.h"
#include "base/text.h"
#include "container/program_file.h"
#include "runtime/c_errors.h"
#include "runtime/host_memory.h"
#include "runtime/seeding.h"
#include "runtime/session.h"

struct leapp_model {
  std::shared_ptr<const leapp::Model> model;
  std::string prefix;  ///< what callers see in front of the ports' own names
  std::deque<std::string> names;
  std::array<std::vector<leapp_port>, 3> ports;  ///< by role
  leapp::OwningProcess process;
};

struct leapp_session {
  leapp::Session session;
  std::string prefix;  ///< as in its model
  leapp::OwningProcess process;
  std::optional<leapp::Problem> failed_reset;  ///< set while the buffers are only partly restored
};

namespace leapp {
namespace {

static_assert(LEAPP_ROLE_INPUT == static_cast<int>(PortRole::kInput) &&
              LEAPP_ROLE_OUTPUT == static_cast<int>(PortRole::kOutput) &&
              LEAPP_ROLE_STATE == static_cast<int>(PortRole::kState));

template <typename T>
std::span<T> array_of(T* items, size_t count, const char* name) {
  return {count == 0 ? items : required(items, name), count};
}

/// A description calls its ports "region/port", however few regions it has.
leapp_model* load(Program source, const LoadOptions& options, bool described = false) {
  const std::string prefix = described && source.regions.size() == 1 ? source.regions.front().name + "/" : "";
  auto opened = std::make_unique<leapp_model>();
  opened->prefix = prefix;
  opened->model = std::make_shared<const Model>(std::move(source), options);
  for (const Port& port : opened->model->region().ports) {
    const std::string name = (port.origin == PortOrigin::kRemovedRegion ? "" : prefix) + port.name;
    opened->ports.at(static_cast<size_t>(port.role))
        .push_back({.name = opened->names.emplace_back(name).c_str(),
                    .dtype = static_cast<int32_t>(port.type.dtype),
                    .rank = static_cast<int32_t>(port.type.shape.size()),
                    .shape = port.type.shape.data(),
                    .size_bytes = port.type.size_bytes(),
                    .pruned = port.pruned ? 1 : 0});
  }
  return opened.release();
}

int chosen_device(int device) { return device == LEAPP_DEVICE_CURRENT ? current_device() : device; }

/// Returns the model or the session, or throws an Error if it is null or belongs to a parent process.
template <typename Handle>
Handle* owned(Handle* handle, const char* name) {
  if (required(handle, name)->process.is_current()) return handle;
  throw Error{{.summary = formatted("cannot use the {} in this process", name),
               .cause = kInheritedModel,
               .remedy = "start a new process instead of forking, and open the model there"}};
}

Session& session_of(leapp_session* session) {
  if (owned(session, "session")->failed_reset) throw Error{*session->failed_reset};
  return session->session;
}

/// Calls `function`, which resets the session. If the model's file no longer has the initial values, the
/// session refuses all other work until a reset succeeds.
template <typename Function>
void with_reset(leapp_session* session, const Function& function) {
  try {
    function();
    session->failed_reset.reset();
  } catch (const DataLost& error) {
    session->failed_reset = error.problem();
    throw;
  }
}

}  // namespace
}  // namespace leapp

using namespace leapp;

const char* leapp_version() { return LEAPP_VERSION; }

const char* leapp_last_error() { return last_error.data(); }

leapp_status leapp_model_open(const char* path, int device, leapp_model** model) {
  return guarded([&] {
    *required(model, "model") = nullptr;
    ProgramFile file = read_program_file(required(path, "path"));
    *model =
        load(std::move(file.program), {.device = chosen_device(device)}, file.kind == FileKind::kPipeline);
  });
}

leapp_status leapp_model_open_memory(const void* data, size_t size_bytes, int device, leapp_model** model) {
  return guarded([&] {
    *required(model, "model") = nullptr;
    const SharedBytes bytes{array_of(static_cast<const std::byte*>(data), size_bytes, "data")};
    *model = load(read_program_file(bytes, "the model in memory").program,
                  {.device = chosen_device(device), .copy_blobs = true});
  });
}

leapp_status leapp_model_open_node(const void* bundle, size_t size_bytes, const char* runtime_metadata,
                                   int device, leapp_model** model) {
  return guarded([&] {
    *required(model, "model") = nullptr;
    const ByteSpan bytes = array_of(static_cast<const std::byte*>(bundle), size_bytes, "bundle");
    const std::optional<int> holder = device_holding(bundle);
    Program program = read_node_program(holder ? download(bytes, *holder) : SharedBytes{bytes},
                                        required(runtime_metadata, "runtime_metadata"));
    if (holder && device == LEAPP_DEVICE_CURRENT) device = *holder;
    *model = load(std::move(program), {.device = chosen_device(device), .copy_blobs = true});
  });
}

int leapp_model_device(const leapp_model* model) {
  return model == nullptr ? -1 : model->model->context().device().index;
}

// In a forked child, freeing would call the parent's driver, which may wait for threads that are not there.
void leapp_model_close(leapp_model* model) {
  if (model != nullptr && model->process.is_current()) delete model;
}

size_t leapp_model_port_count(const leapp_model* model, leapp_role role) {
  const auto index = static_cast<size_t>(role);
  return model != nullptr && index < model->ports.size() ? model->ports[index].size() : 0;
}

const leapp_port* leapp_model_port(const leapp_model* model, leapp_role role, size_t index) {
  return index < leapp_model_port_count(model, role) ? &model->ports[role][index] : nullptr;
}

leapp_status leapp_model_memory(const leapp_model* model, uint64_t* current_bytes, uint64_t* peak_bytes) {
  return guarded([&] {
    const DeviceBytes bytes = owned(model, "model")->model->device_bytes();
    if (current_bytes != nullptr) *current_bytes = bytes.current;
    if (peak_bytes != nullptr) *peak_bytes = bytes.peak;
  });
}

leapp_status leapp_session_create(const leapp_model* model, leapp_session** session) {
  return guarded([&] {
    *required(session, "session") = nullptr;
    *session = new leapp_session{Session{owned(model, "model")->model}, model->prefix};
  });
}

void leapp_session_close(leapp_session* session) {
  if (session != nullptr && session->process.is_current()) delete session;
}

leapp_status leapp_session_run(leapp_session* session, const void* const* inputs, size_t input_count,
                               void* const* outputs, size_t output_count, void* stream) {
  return guarded([&] {
    session_of(session).run(array_of(inputs, input_count, "inputs"),
                            array_of(outputs, output_count, "outputs"), static_cast<CUstream>(stream));
  });
}

leapp_status leapp_session_prepare(leapp_session* session, const void* const* inputs, size_t input_count,
                                   void* const* outputs, size_t output_count) {
  return guarded([&] {
    session_of(session).prepare(array_of(inputs, input_count, "inputs"),
                                array_of(outputs, output_count, "outputs"));
  });
}

leapp_status leapp_session_set_schedule(leapp_session* session, leapp_schedule schedule) {
  return guarded([&] {
    if (schedule != LEAPP_SCHEDULE_DEFAULT && schedule != LEAPP_SCHEDULE_IN_ORDER) {
      throw Error{{.summary = "cannot use the arguments given",
                   .cause = formatted("there is no schedule {}", static_cast<int>(schedule)),
                   .remedy = "pass a value of `leapp_schedule`"}};
    }
    session_of(session).set_schedule(schedule == LEAPP_SCHEDULE_IN_ORDER ? kInOrder : Schedule{});
  });
}

leapp_status leapp_session_set_capture_events(leapp_session* session, int enabled) {
  return guarded([&] { session_of(session).set_capture_events(enabled != 0); });
}

leapp_status leapp_session_tune(leapp_session* session, const void* const* inputs, size_t input_count,
                                void* const* outputs, size_t output_count, void* stream) {
  return guarded([&] {
    with_reset(session, [&] {
      tune(session_of(session), array_of(inputs, input_count, "inputs"),
           array_of(outputs, output_count, "outputs"), static_cast<CUstream>(stream));
    });
  });
}

leapp_status leapp_session_wait(leapp_session* session) {
  return guarded([&] { session_of(session).wait(); });
}

leapp_status leapp_session_get_state(leapp_session* session, size_t index, void* value, size_t size_bytes,
                                     void* stream) {
  return guarded([&] {
    session_of(session).get_state(index, {static_cast<std::byte*>(value), size_bytes},
                                  static_cast<CUstream>(stream));
  });
}

leapp_status leapp_session_set_state(leapp_session* session, size_t index, const void* value,
                                     size_t size_bytes, void* stream) {
  return guarded([&] {
    session_of(session).set_state(index, {static_cast<const std::byte*>(value), size_bytes},
                                  static_cast<CUstream>(stream));
  });
}

leapp_status leapp_session_seed(leapp_session* session, const char* generator, uint64_t seed, void* stream) {
  return guarded([&] {
    std::optional<std::string_view> name;
    if (generator != nullptr) name = generator;
    if (name && name->starts_with(required(session, "session")->prefix))
      name->remove_prefix(session->prefix.size());
    seed_generators(session_of(session), name, seed, static_cast<CUstream>(stream));
  });
}

leapp_status leapp_session_reset(leapp_session* session, void* stream) {
  return guarded([&] {
    with_reset(session, [&] { owned(session, "session")->session.reset(static_cast<CUstream>(stream)); });
  });
}
