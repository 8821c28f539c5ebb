#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "journal/selector.h"

namespace leapp::journal {

/// What `leapp trace` asks of the recorder. It travels in one environment variable.
struct Settings {
  uint64_t skip = 0;
  uint64_t calls = 0;
  uint64_t every = 1;
  uint64_t gpu_timeout_s = 0;
  bool wait = false;
  bool pools_on = false;
  std::filesystem::path folder;
  std::vector<Selector> regions;  ///< none stands for every marked region

  /// Whether some region is to be found without markers.
  bool infers_ports() const;

  /// Created by the first process that begins a call; no other is recorded.
  std::filesystem::path journal_path() const { return folder / "journal"; }

  /// Created when the recorder wants the program ended.
  std::filesystem::path stop_path() const { return folder / "stop"; }

  /// Created when any process starts to capture a CUDA graph, which some frameworks cannot do without pools.
  std::filesystem::path capture_path() const { return folder / "capture"; }

  /// Holds the system's reason if the journal itself could not be written. It is a symbolic link, because a
  /// short one needs no free block.
  std::filesystem::path write_error_path() const { return folder / "error"; }
};

constexpr const char* kSettingsVariable = "LEAPP_RECORDING";
constexpr const char* kCuptiVariable = "LEAPP_CUPTI";

/// For `leapp trace` and the recorder alike.
Error cannot_record(std::string cause, std::string remedy);

std::string encode(const Settings& settings);
std::optional<Settings> decode_settings(const std::string& text);

}  // namespace leapp::journal
