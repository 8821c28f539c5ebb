#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "device_array.h"

/// Collects the values of arrays step by step. It saves each as NAME.npy with the steps along the first axis,
/// which is how `leapp replay` takes a run's inputs. With no folder, it does nothing.
class History {
 public:
  explicit History(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void add(const std::string& name, const DeviceArray& array) {
    if (folder_.empty()) return;
    Series& series = series_[name];
    const std::vector<float> values = array.download();
    series.values.insert(series.values.end(), values.begin(), values.end());
    series.shape = array.shape();
    ++series.steps;
  }

  void save() const {
    for (const auto& [name, series] : series_) {
      std::filesystem::create_directories(folder_);
      const std::filesystem::path path = folder_ / (name + ".npy");
      std::ofstream file(path, std::ios::binary);
      file << header(series);
      file.write(reinterpret_cast<const char*>(series.values.data()),
                 static_cast<std::streamsize>(series.values.size() * sizeof(float)));
      if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
    }
  }

 private:
  struct Series {
    int steps = 0;
    std::vector<int64_t> shape;
    std::vector<float> values;
  };

  static std::string header(const Series& series) {
    std::string text =
        "{'descr': '<f4', 'fortran_order': False, 'shape': (" + std::to_string(series.steps) + ",";
    for (const int64_t extent : series.shape) text += std::to_string(extent) + ",";
    text += ")}";
    constexpr char kTextSize = 118;  // with the ten bytes before it, a multiple of 64
    text.resize(kTextSize - 1, ' ');
    return std::string{'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kTextSize, 0} + text + '\n';
  }

  std::filesystem::path folder_;
  std::map<std::string, Series> series_;
};
