#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "journal/selector.h"

namespace leapp::journal {

/// What `leapp trace` asks of the recorder. It is passed in the environment variable kSettingsVariable.
struct Settings {
  uint64_t skip = 0;           ///< how many of each region's first calls are not recorded
  uint64_t calls = 0;          ///< how many calls of each region become cases
  uint64_t every = 1;          ///< one call in this many becomes a case
  uint64_t gpu_timeout_s = 0;  ///< the limit on each wait for the GPU
  bool wait = false;  ///< let the program run to its end, rather than stop it when the recording is complete
  bool pools_on = false;          ///< the frameworks' memory pools were left on
  std::filesystem::path folder;   ///< where the recorder puts the journal and the files below
  std::vector<Selector> regions;  ///< if empty, every marked region is recorded

  uint64_t watch_calls = 0;    ///< how many calls of each region are watched after its kept calls
  uint64_t watch_seconds = 0;  ///< the limit on watching once all calls have been kept; 0 for none

  /// Whether some selected region has no markers, so that recovery must infer its ports.
  bool infers_ports() const;

  /// The journal. The first process that reaches a marker or begins a call creates it, and no other process
  /// is recorded.
  std::filesystem::path journal_path() const { return folder / "journal"; }

  /// The recorder creates this file to ask `leapp trace` to end the program.
  std::filesystem::path stop_path() const { return folder / "stop"; }

  /// Unless `wait` is set, the recorder creates this file once it has all the kept calls and is only
  /// watching.
  std::filesystem::path watch_path() const { return folder / "watch"; }

  /// The recorder creates this file when any process begins to capture a CUDA graph, which some frameworks
  /// cannot do while their memory pools are off.
  std::filesystem::path capture_path() const { return folder / "capture"; }

  /// If the journal itself cannot be written, the recorder creates a symbolic link here whose target is the
  /// system's reason. It is a link because a short link needs no free disk block.
  std::filesystem::path write_error_path() const { return folder / "error"; }
};

/// Creates an empty file whose existence is a signal, such as `stop_path`. A failure is ignored.
void create_flag(const std::filesystem::path& path);

constexpr const char* kSettingsVariable = "LEAPP_RECORDING";
constexpr const char* kCuptiVariable = "LEAPP_CUPTI";  ///< the path of the CUPTI library to load

/// The error for when CUPTI cannot be used, which both `leapp trace` and the recorder report.
Error cannot_record(std::string cause, std::string remedy);

/// These convert settings to and from the text of kSettingsVariable. Malformed text decodes to nothing.
std::string encode(const Settings& settings);
std::optional<Settings> decode_settings(const std::string& text);

}  // namespace leapp::journal
