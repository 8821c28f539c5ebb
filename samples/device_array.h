#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("cannot ") + action + ": " + cudaGetErrorString(status));
}

/// A dense array of floats in device memory. It starts as zeros.
class DeviceArray {
 public:
  explicit DeviceArray(std::vector<int64_t> shape) : shape_(std::move(shape)) {
    float* data = nullptr;
    check(cudaMalloc(&data, size() * sizeof(float)), "allocate device memory");
    data_.reset(data);
    check(cudaMemset(data, 0, size() * sizeof(float)), "clear device memory");
  }

  float* data() const { return data_.get(); }
  const std::vector<int64_t>& shape() const { return shape_; }
  size_t size() const {
    return std::accumulate(shape_.begin(), shape_.end(), size_t{1}, std::multiplies<>());
  }

  void upload(const std::vector<float>& values) const {
    if (values.size() != size()) throw std::invalid_argument("the values do not fit the array");
    check(cudaMemcpy(data(), values.data(), size() * sizeof(float), cudaMemcpyHostToDevice), "upload");
  }

  std::vector<float> download() const {
    std::vector<float> values(size());
    check(cudaMemcpy(values.data(), data(), size() * sizeof(float), cudaMemcpyDeviceToHost), "download");
    return values;
  }

 private:
  struct Free {
    void operator()(float* data) const { cudaFree(data); }
  };
  std::vector<int64_t> shape_;
  std::unique_ptr<float, Free> data_;
};
