// What the programs in native/ share. Each is a HAZARD: a loop of calls of the region "hazard".
#pragma once

#include <cuda_runtime_api.h>
#include <leapp/annotate.h>

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

/// The usual number of elements, and of threads in the one block that handles them.
constexpr int kCount = 256;
constexpr size_t kBytes = kCount * sizeof(float);

/// Ends the process unless a CUDA function, of any library, returns its status for success.
#define CHECK(...) require_success(static_cast<int>(__VA_ARGS__), #__VA_ARGS__)
void require_success(int status, const char* call);

/// Libraries are opened on first use, so that the program starts without them, and quickly.
#define QUOTED(name) #name
#define CALL_IN(library, function, ...) \
  CHECK(reinterpret_cast<decltype(&function)>(find_function(library, QUOTED(function)))(__VA_ARGS__))
#define DRIVER(function, ...) CALL_IN("libcuda.so.1", function, __VA_ARGS__)
void* find_function(const char* library, const char* name);

/// Waits for the GPU before and after, so it is ordered with every stream. For use between calls.
void copy_now(void* target, const void* source, size_t size_bytes);

/// Device memory that holds these values. Like streams, it lasts as long as the process.
template <typename T>
T* on_device(const std::vector<T>& values) {
  void* data = nullptr;
  CHECK(cudaMalloc(&data, values.size() * sizeof(T)));
  copy_now(data, values.data(), values.size() * sizeof(T));
  return static_cast<T*>(data);
}

inline float* zeros(size_t count = kCount) { return on_device(std::vector<float>(count)); }

/// Values that are the same in every run.
std::vector<float> weights(size_t count = kCount);

cudaStream_t new_stream();

/// Floats in device or host memory. Strides count elements; none means dense.
struct View {
  const float* data = nullptr;
  std::vector<int64_t> shape{kCount};
  std::vector<int64_t> strides;
};

/// One run of a program. Traced, it only passes the markers on. As the eager reference it draws other inputs,
/// and keeps each call's ports.
class Run {
 public:
  explicit Run(bool is_reference) : unseen(is_reference), random_(is_reference ? 2 : 1) {}

  const bool unseen;  ///< the inputs are ones that the trace never saw
  int64_t steps = 20;
  int64_t step = -1;

  bool next() { return ++step < steps; }

  /// True in the one call of the reference that is to fail a guard.
  bool strays() const { return unseen && step == 5; }

  std::vector<float> values(size_t count = kCount, float low = -1, float high = 1);
  void randomise(float* data, size_t count = kCount, float low = -1, float high = 1);

  static void begin() { leapp_begin(kRegion); }
  static void end() { leapp_end(kRegion); }
  static void state(const char* name, const View& view);
  void input(const char* name, const View& view);
  void output(const char* name, const View& view);

  /// Notes that the program zeroed a state before this call, wherever `mask` is not zero.
  void note_reset(const char* name, const View& mask) { keep("resets", name, mask); }

  /// Draws `x`, then runs `work` as one call from the input "x" to the output "y".
  template <typename Work>
  void call(float* x, const float* y, const Work& work) {
    randomise(x);
    begin();
    input("x", {x});
    work();
    output("y", {y});
    end();
  }

  /// Writes FOLDER/ROLE/NAME.npy, with the calls along the first axis.
  void save(const std::string& folder) const;

 private:
  static constexpr const char* kRegion = "hazard";

  struct Series {
    std::vector<int64_t> shape;
    std::vector<float> values;
  };

  void keep(const std::string& role, const char* name, const View& view);

  std::mt19937 random_;
  std::map<std::string, Series> kept_;
};

bool register_hazard(const char* name, void (*program)(Run&));

#define HAZARD(name)                                                                            \
  static void hazard_##name(Run& run);                                                          \
  [[maybe_unused]] static const bool registered_##name = register_hazard(#name, hazard_##name); \
  static void hazard_##name(Run& run)
