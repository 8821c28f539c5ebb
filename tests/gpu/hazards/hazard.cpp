// `leapp_hazards NAME` runs a program for `leapp trace`. `leapp_hazards --save FOLDER NAME...` runs each as
// the eager reference, and saves its ports under FOLDER/NAME.
#include "hazard.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

std::map<std::string, void (*)(Run&)>& programs() {
  static std::map<std::string, void (*)(Run&)> registered;
  return registered;
}

[[noreturn]] void fail(const std::string& message) {
  std::cerr << message << '\n';
  std::_Exit(1);
}

void mark(decltype(leapp_input)& marker, const char* region, const char* name, const View& view) {
  marker(region, name, view.data, LEAPP_FLOAT32, static_cast<int>(view.shape.size()), view.shape.data(),
         view.strides.empty() ? nullptr : view.strides.data());
}

/// Where each element is, in row-major order.
std::vector<int64_t> offsets_of(const View& view) {
  std::vector<int64_t> offsets{0};
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    std::vector<int64_t> inner;
    for (const int64_t outer : offsets) {
      for (int64_t i = 0; i < view.shape[axis]; ++i) {
        inner.push_back(view.strides.empty() ? outer * view.shape[axis] + i : outer + i * view.strides[axis]);
      }
    }
    offsets = std::move(inner);
  }
  return offsets;
}

std::string npy_header(int64_t steps, const std::vector<int64_t>& shape) {
  std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + std::to_string(steps) + ",";
  for (const int64_t extent : shape) text += std::to_string(extent) + ",";
  text += ")}";
  constexpr char kTextSize = 118;  // with the ten bytes before it, a multiple of 64
  text.resize(kTextSize - 1, ' ');
  return std::string{'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kTextSize, 0} + text + '\n';
}

}  // namespace

void require_success(int status, const char* call) {
  if (status != 0) fail(std::string{call} + " failed with status " + std::to_string(status));
}

void* find_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) fail(dlerror());
  return function;
}

void copy_now(void* target, const void* source, size_t size_bytes) {
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(target, source, size_bytes, cudaMemcpyDefault));
  CHECK(cudaDeviceSynchronize());
}

std::vector<float> weights(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7919 % 10007) / 5003 - 1;
  return values;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

bool register_hazard(const char* name, void (*program)(Run&)) {
  return programs().emplace(name, program).second;
}

std::vector<float> Run::values(size_t count, float low, float high) {
  std::vector<float> drawn(count);
  for (float& value : drawn) value = std::uniform_real_distribution<float>{low, high}(random_);
  return drawn;
}

void Run::randomise(float* data, size_t count, float low, float high) {
  copy_now(data, values(count, low, high).data(), count * sizeof(float));
}

void Run::state(const char* name, const View& view) { mark(leapp_state, kRegion, name, view); }

void Run::input(const char* name, const View& view) {
  mark(leapp_input, kRegion, name, view);
  keep("inputs", name, view);
}

void Run::output(const char* name, const View& view) {
  CHECK(cudaGetLastError());
  mark(leapp_output, kRegion, name, view);
  keep("outputs", name, view);
}

void Run::keep(const std::string& role, const char* name, const View& view) {
  if (!unseen) return;
  Series& series = kept_[role + "/" + name];
  series.shape = view.shape;
  const std::vector<int64_t> offsets = offsets_of(view);
  if (offsets.empty()) return;
  const auto [first, last] = std::ranges::minmax(offsets);
  std::vector<float> extent(last - first + 1);
  copy_now(extent.data(), view.data + first, extent.size() * sizeof(float));
  for (const int64_t offset : offsets) series.values.push_back(extent[offset - first]);
}

void Run::save(const std::string& folder) const {
  for (const auto& [name, series] : kept_) {
    const std::filesystem::path path = std::filesystem::path{folder} / (name + ".npy");
    std::filesystem::create_directories(path.parent_path());
    std::ofstream file{path, std::ios::binary};
    file << npy_header(steps, series.shape);
    file.write(reinterpret_cast<const char*>(series.values.data()),
               static_cast<std::streamsize>(series.values.size() * sizeof(float)));
    if (!file.flush()) fail("cannot write " + path.string());
  }
}

int main(int argc, char** argv) {
  const std::vector<std::string> words{argv + 1, argv + argc};
  const bool saving = words.size() > 2 && words[0] == "--save";
  if (!saving && words.size() != 1) fail("usage: leapp_hazards NAME | --save FOLDER NAME...");
  for (size_t i = saving ? 2 : 0; i < words.size(); ++i) {
    if (!programs().contains(words[i])) fail("there is no program called " + words[i]);
    Run run{saving};
    programs().at(words[i])(run);
    CHECK(cudaDeviceSynchronize());
    if (saving) run.save(words[1] + "/" + words[i]);
  }
}
