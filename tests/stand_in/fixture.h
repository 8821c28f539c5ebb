#pragma once

// For doctests that link the stand-in driver.

#include <doctest/doctest.h>

#include <bit>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "base/file.h"
#include "stand_in/stand_in.h"
#include "support/program_builder.h"

namespace leapp {

using Floats = std::vector<float>;

/// One block, with a thread for each element of the builder's default tensor.
constexpr uint32_t kCount = 4;
constexpr LaunchShape kFourThreads{.block = {kCount, 1, 1}};

inline uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

template <typename T = float>
std::vector<T> values_of(ByteSpan bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) values[i] = load<T>(bytes, i * sizeof(T));
  return values;
}

/// A builder whose launches are of kernels.cu.
struct KernelBuilder : ProgramBuilder {
  explicit KernelBuilder(const std::string& region_name = "step")
      : ProgramBuilder(region_name),
        module(use_module(Blob::copy_of(map_file(LEAPP_STAND_IN_CUBIN).bytes))) {}

  /// Launches a kernel whose last parameter is its count of elements.
  OperationId each(const std::string& symbol, Arguments arguments, const LaunchShape& shape = kFourThreads) {
    arguments.scalars.push_back(kCount);
    return launch(symbol, arguments, shape);
  }

  OperationId scale(BufferId x, BufferId y, float factor) {
    return each("scale", {.reads = {x}, .writes = {y}, .scalars = {bits(factor)}});
  }

  BufferId variable(const std::string& symbol, BufferKind kind, const Blob& initial) {
    const BufferId id = buffer(symbol, kind, sizeof(uint32_t), initial);
    region().buffers[id].global = Global{module, symbol};
    return id;
  }

  ModuleId module;
};

/// Adds `x` to the state `total`, which starts at 100, and gives twice that as `y`. It has three cases.
inline KernelBuilder running_total() {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId total = builder.state("total", floats(4), blob_of(Floats(4, 100)));
  builder.each("accumulate", {.reads = {x}, .updates = {total}});
  builder.scale(total, builder.output("y"), 2);
  float sum = 100;
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    builder.add_case({{"x", {.before = blob_of(Floats(4, value))}},
                      {"total", {blob_of(Floats(4, sum)), blob_of(Floats(4, sum + value))}},
                      {"y", {.after = blob_of(Floats(4, 2 * (sum + value)))}}});
    sum += value;
  }
  return builder;
}

/// Adds `x` to the state `total`, which starts at 100, and gives twice that as `y`. In between, a guard
/// expects the first element of `x` to be 1. It has no cases.
inline KernelBuilder guarded_total() {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId total = builder.state("total", floats(4), blob_of(Floats(4, 100)));
  builder.each("accumulate", {.reads = {x}, .updates = {total}});
  builder.guard(x, blob_of(Floats{1}));
  builder.scale(total, builder.output("y"), 2);
  return builder;
}

/// Gives `x` as `y`, after multiplying it by `factor` for as long as its first element is above 1.
inline KernelBuilder shrinking_loop(float factor) {
  KernelBuilder builder;
  const BufferId x = builder.input("x");
  const BufferId y = builder.output("y");
  const BufferId flag = builder.scratch("flag", sizeof(int));
  const auto test = [&] { builder.each("exceeds", {.reads = {y}, .writes = {flag}, .scalars = {bits(1)}}); };
  builder.scale(x, y, 1);
  test();
  builder.scale(y, y, factor);
  test();
  builder.add(make_operation(While{.flag = {{flag}}, .body = builder.take_block(2)}));
  builder.add_case({{"x", {.before = blob_of(Floats(4, 8))}}, {"y", {.after = blob_of(Floats(4, 1))}}});
  return builder;
}

/// Sets one of the stand-in's switches while it lives.
class Switch {
 public:
  explicit Switch(const char* variable, const std::string& value = "1") : variable_(variable) {
    setenv(variable, value.c_str(), 1);
  }
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch() { unsetenv(variable_); }

 private:
  const char* variable_;
};

/// Collects the stand-in's log while it lives.
class DriverLog {
 public:
  std::vector<std::string> lines() const {
    std::ifstream file{folder_.path() / "log"};
    std::vector<std::string> result;
    for (std::string line; std::getline(file, line);) result.push_back(line);
    return result;
  }

 private:
  TemporaryFolder folder_;
  Switch switch_{"LEAPP_STAND_IN_LOG", folder_.path() / "log"};
};

}  // namespace leapp
