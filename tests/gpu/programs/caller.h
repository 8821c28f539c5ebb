#pragma once

// Calls the model of mixer.cu through the C API, and checks each result against the host's.

#include <cuda_runtime_api.h>
#include <leapp/runtime.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "mixer.h"

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
#define CUDA(call) REQUIRE((call) == cudaSuccess)
#define LEAPP(call) REQUIRE((call) == LEAPP_OK)

/// What this thread is trying, for the message of a failure.
inline thread_local std::string attempt;

inline void require(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: %s failed (%s)\nCUDA's last error: %s\nleapp's last error: %s\n", file, line,
               condition, attempt.c_str(), cudaGetErrorName(cudaGetLastError()), leapp_last_error());
  std::_Exit(1);
}

constexpr size_t kBytes = kCount * sizeof(uint32_t);
enum class Memory { kDevice, kPinned, kPageable };
constexpr std::array kMemories{Memory::kDevice, Memory::kPinned, Memory::kPageable};

inline std::string name_of(Memory memory) {
  return std::array{"device", "pinned", "pageable"}.at(static_cast<size_t>(memory));
}

/// Room for two ports. The process is short-lived, so it is never freed.
inline char* allocate(Memory memory) {
  void* pointer = nullptr;
  if (memory == Memory::kDevice) CUDA(cudaMalloc(&pointer, 2 * kBytes));
  if (memory == Memory::kPinned) CUDA(cudaMallocHost(&pointer, 2 * kBytes));
  if (memory == Memory::kPageable) pointer = std::malloc(2 * kBytes);
  REQUIRE(pointer != nullptr);
  return static_cast<char*>(pointer);
}

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

struct Ports {
  char* a;
  char* b;
  char* y;
  char* z;
};

inline Ports new_ports(Memory inputs, Memory outputs) {
  return {allocate(inputs), allocate(inputs), allocate(outputs), allocate(outputs)};
}

/// A session, and what the host expects of it.
class Caller {
 public:
  Caller(const leapp_model* model, cudaStream_t stream) : stream_(stream), random_(++callers_) {
    LEAPP(leapp_session_create(model, &session_));
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { close(); }

  leapp_session* session() const { return session_; }
  void close() { leapp_session_close(std::exchange(session_, nullptr)); }
  void expect_reset() { mixer_ = {}; }

  /// Queues new values for the inputs, and notes what one call on them must give.
  void feed(const Ports& ports) {
    const Values a = random_values(random_);
    const Values b = ports.a == ports.b ? a : random_values(random_);
    CUDA(cudaMemcpyAsync(ports.a, a.data(), kBytes, cudaMemcpyDefault, stream_));
    CUDA(cudaMemcpyAsync(ports.b, b.data(), kBytes, cudaMemcpyDefault, stream_));
    mixer_.step(a, b);
    expected_.emplace_back(ports.y, mixer_.y);
    expected_.emplace_back(ports.z, mixer_.z);
  }

  leapp_status launch(const Ports& ports, cudaStream_t stream,
                      decltype(&leapp_session_run) function = leapp_session_run) {
    const std::array<const void*, 2> inputs{ports.a, ports.b};
    const std::array<void*, 2> outputs{ports.y, ports.z};
    return function(session_, inputs.data(), inputs.size(), outputs.data(), outputs.size(), stream);
  }

  void call(const Ports& ports) {
    feed(ports);
    LEAPP(launch(ports, stream_));
  }

  /// Waits for the stream alone, and compares all the results that were expected since the last check.
  void check() {
    REQUIRE(!expected_.empty());
    CUDA(cudaStreamSynchronize(stream_));
    for (size_t index = 0; index < expected_.size(); ++index) {
      Values found(kCount);
      CUDA(cudaMemcpyAsync(found.data(), expected_[index].first, kBytes, cudaMemcpyDefault, stream_));
      CUDA(cudaStreamSynchronize(stream_));
      if (found == expected_[index].second) continue;
      attempt += std::string{index % 2 == 0 ? ", y" : ", z"} + " of call " + std::to_string(index / 2);
      REQUIRE(found == expected_[index].second);
    }
    expected_.clear();
  }

 private:
  static inline std::atomic<uint32_t> callers_;
  cudaStream_t stream_;
  std::mt19937 random_;
  leapp_session* session_ = nullptr;
  Mixer mixer_;
  std::vector<std::pair<const char*, Values>> expected_;
};
