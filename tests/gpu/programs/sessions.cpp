// `leapp_sessions MODEL SCENARIO` puts the C API through one scenario, with the model of mixer.cu.

#include <chrono>
#include <future>
#include <latch>
#include <map>
#include <thread>

#include "caller.h"

namespace {

using enum Memory;

const char* model_path = nullptr;

leapp_model* open_model() {
  leapp_model* model = nullptr;
  LEAPP(leapp_model_open(model_path, 0, &model));
  return model;
}

/// The pointers change on each call, and calls queue up with no wait between.
void placements() {
  Caller caller{open_model(), new_stream()};
  for (const Memory inputs : kMemories) {
    for (const Memory outputs : kMemories) {
      attempt = name_of(inputs) + " to " + name_of(outputs);
      for (int call = 0; call < 6; ++call) caller.call(new_ports(inputs, outputs));
      caller.check();
    }
  }
}

void misaligned() {
  Caller caller{open_model(), new_stream()};
  for (const Memory memory : kMemories) {
    for (const size_t offset : {0, 4, 16, 1, 0}) {
      attempt = name_of(memory) + " at offset " + std::to_string(offset);
      const Ports all = new_ports(memory, memory);
      const Ports some = new_ports(memory, memory);
      caller.call({all.a + offset, all.b + offset, all.y + offset, all.z + offset});
      caller.call({some.a, some.b + offset, some.y + offset, some.z});
      caller.check();
    }
  }
}

void overlapping() {
  Caller caller{open_model(), new_stream()};
  for (const Memory memory : kMemories) {
    const auto [a, b, y, z] = new_ports(memory, memory);
    const std::map<std::string, Ports> layouts{
        {"apart", {a, b, y, z}},          {"y on a", {a, b, a, z}},
        {"y on b, z on a", {a, b, b, a}}, {"y half on a", {a, b, a + kBytes / 2, z}},
        {"z on b", {a, b, y, b}},         {"one input twice", {a, a, y, z}}};
    for (const auto& [name, ports] : layouts) {
      attempt = name_of(memory) + ", " + name;
      caller.call(ports);
      caller.check();
    }
  }
}

/// The call returns while its stream is held up, and reads an input that arrives only afterwards.
/// Preparing the next call neither waits for it nor changes it.
void stream_order() {
  cudaStream_t stream = new_stream();
  Caller caller{open_model(), stream};
  const Ports ports = new_ports(kDevice, kDevice);
  const Ports staged{allocate(kDevice), ports.b, ports.y, ports.z};
  const std::array<const void*, 2> next_inputs{allocate(kDevice), allocate(kDevice)};
  const std::array<void*, 2> next_outputs{allocate(kDevice), allocate(kDevice)};
  caller.call(ports);
  caller.check();

  caller.feed(staged);
  std::promise<void> release;
  std::future<void> released = release.get_future();
  const auto hold = [](void* until) {
    static_cast<std::future<void>*>(until)->wait_for(std::chrono::seconds{20});
  };
  CUDA(cudaLaunchHostFunc(stream, hold, &released));
  CUDA(cudaMemcpyAsync(ports.a, staged.a, kBytes, cudaMemcpyDeviceToDevice, stream));
  LEAPP(caller.launch(ports, stream));
  LEAPP(leapp_session_prepare(caller.session(), next_inputs.data(), 2, next_outputs.data(), 2));
  REQUIRE(cudaStreamQuery(stream) == cudaErrorNotReady);
  release.set_value();
  caller.check();
}

cudaGraphExec_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&executable, graph, 0));
  return executable;
}

void capture() {
  const leapp_model* model = open_model();
  cudaStream_t stream = new_stream();
  cudaStream_t other_stream = new_stream();
  const std::array captured{new_ports(kDevice, kDevice), new_ports(kPinned, kPinned),
                            new_ports(kDevice, kDevice)};
  const std::array direct{new_ports(kDevice, kDevice), new_ports(kDevice, kDevice)};
  const Ports pageable = new_ports(kPageable, kDevice);
  Caller early{model, stream};

  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  LEAPP(early.launch(captured[0], stream));
  REQUIRE(early.launch(pageable, stream) == LEAPP_BAD_INPUT);
  REQUIRE(std::strstr(leapp_last_error(), "ageable") != nullptr);
  LEAPP(early.launch(captured[1], stream));
  Caller late{model, stream};
  LEAPP(late.launch(captured[2], stream));
  cudaGraphExec_t executable = end_capture(stream);

  for (int round = 0; round < 20; ++round) {
    attempt = "a direct call, a replay of two, and a direct call, in round " + std::to_string(round);
    for (const Ports& ports : {direct[0], captured[0], captured[1], direct[1]}) early.feed(ports);
    late.feed(captured[2]);
    CUDA(cudaStreamSynchronize(stream));
    cudaStream_t direct_stream = round % 2 == 0 ? stream : other_stream;
    LEAPP(early.launch(direct[0], direct_stream));
    CUDA(cudaGraphLaunch(executable, stream));
    LEAPP(early.launch(direct[1], direct_stream));
    LEAPP(leapp_session_wait(early.session()));
    early.check();
    late.check();
  }
}

/// The ports are allocated by the graph, so they do not exist while it is captured.
void graph_memory() {
  cudaStream_t stream = new_stream();
  Caller caller{open_model(), stream};
  const Ports outer = new_ports(kDevice, kDevice);
  void* a = nullptr;
  void* z = nullptr;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (void** port : {&a, &z}) CUDA(cudaMallocAsync(port, kBytes, stream));
  CUDA(cudaMemcpyAsync(a, outer.a, kBytes, cudaMemcpyDeviceToDevice, stream));
  LEAPP(caller.launch({static_cast<char*>(a), outer.b, outer.y, static_cast<char*>(z)}, stream));
  CUDA(cudaMemcpyAsync(outer.z, z, kBytes, cudaMemcpyDeviceToDevice, stream));
  for (void* port : {a, z}) CUDA(cudaFreeAsync(port, stream));
  cudaGraphExec_t executable = end_capture(stream);
  for (int round = 0; round < 3; ++round) {
    caller.feed(outer);
    CUDA(cudaGraphLaunch(executable, stream));
    caller.check();
  }
}

void schedules() {
  cudaStream_t stream = new_stream();
  Caller caller{open_model(), stream};
  const auto check_calls = [&](const char* name) {
    attempt = name;
    for (const Memory memory : kMemories) caller.call(new_ports(memory, kDevice));
    caller.check();
  };
  LEAPP(leapp_session_set_schedule(caller.session(), LEAPP_SCHEDULE_IN_ORDER));
  check_calls("in order");
  LEAPP(leapp_session_set_schedule(caller.session(), LEAPP_SCHEDULE_DEFAULT));
  check_calls("by default");
  LEAPP(caller.launch(new_ports(kDevice, kDevice), stream, leapp_session_tune));
  caller.expect_reset();
  check_calls("tuned");
}

void lifetimes() {
  leapp_model* model = open_model();
  Caller first{model, new_stream()};
  Caller second{model, new_stream()};
  leapp_model_close(model);
  for (const Memory memory : kMemories) {
    first.call(new_ports(memory, memory));
    second.call(new_ports(memory, memory));
  }
  first.close();
  second.call(new_ports(kDevice, kDevice));
  second.close();
  first.check();
  second.check();
}

void threads() {
  constexpr int kThreads = 8;
  constexpr int kCallsPerThread = 1250;
  const leapp_model* model = open_model();
  std::latch all_open{kThreads};
  const auto work = [&](int number) {
    attempt = "thread " + std::to_string(number);
    Caller caller{model, new_stream()};
    std::array<Ports, 10> batch{};
    for (Ports& ports : batch) ports = new_ports(kMemories.at(number % 3), kMemories.at(number / 3));
    all_open.arrive_and_wait();
    for (size_t done = 0; done < kCallsPerThread; done += batch.size()) {
      for (const Ports& ports : batch) caller.call(ports);
      caller.check();
    }
  };
  std::array<std::thread, kThreads> workers;
  for (int number = 0; number < kThreads; ++number) workers.at(number) = std::thread{work, number};
  for (std::thread& worker : workers) worker.join();

  uint64_t peak_bytes = 0;
  LEAPP(leapp_model_memory(model, nullptr, &peak_bytes));
  attempt = "the sessions share one table; the peak is " + std::to_string(peak_bytes);
  REQUIRE(peak_bytes / (kTableSize * sizeof(uint32_t)) == 1);
}

/// The first round of each kind of memory lets the driver set itself up.
void rounds() {
  cudaStream_t stream = new_stream();
  const std::array ports{new_ports(kDevice, kDevice), new_ports(kPinned, kPinned),
                         new_ports(kPageable, kPageable)};
  const auto free_bytes_after = [&](size_t count) {
    for (size_t round = 0; round < count; ++round) {
      leapp_model* model = open_model();
      Caller caller{model, stream};
      caller.call(ports.at(round % ports.size()));
      caller.check();
      leapp_model_close(model);
    }
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes;
  };
  const size_t before = free_bytes_after(ports.size());
  const size_t after = free_bytes_after(1000);
  attempt = std::to_string(before) + " bytes were free, and now " + std::to_string(after);
  REQUIRE(after == before);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"placements", placements},     {"misaligned", misaligned}, {"overlapping", overlapping},
      {"stream_order", stream_order}, {"capture", capture},       {"schedules", schedules},
      {"lifetimes", lifetimes},       {"threads", threads},       {"rounds", rounds},
      {"graph_memory", graph_memory}};
  REQUIRE(argc == 3 && scenarios.contains(argv[2]));
  model_path = argv[1];
  scenarios.find(argv[2])->second();
  return 0;
}
