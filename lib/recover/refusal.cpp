#include "recover/refusal.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/child.h"
#include "base/text.h"

namespace leapp::recover {
namespace {

/// Not unknown, and not in CUDA's headers, nvcc's generated stubs or the standard library.
bool is_own_line(const std::string& line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  return !has("??") && !has(":?") && !has("/include/") && !has("tmpxft") && !has(".stub.c");
}

/// One level of a call stack. A return address stands for several where functions were inlined.
struct Level {
  std::string function;
  std::string line;
};

using Levels = std::map<uint64_t, std::vector<Level>>;

Levels look_up(const std::string& object, const std::set<uint64_t>& frames) {
  constexpr size_t kMostFrames = 4096;
  std::error_code ignored;
  if (!object.starts_with('/') || !std::filesystem::is_regular_file(object, ignored)) return {};
  std::vector<std::string> command{"addr2line", "--addresses", "--functions", "--inlines", "-e", object};
  // A return address belongs to the line after the call.
  for (const uint64_t frame : frames) {
    if (command.size() < kMostFrames) command.push_back(formatted("{:#x}", frame - 1));
  }
  std::istringstream lines{run_tool(command, std::chrono::seconds{10}).output};
  Levels levels;
  uint64_t frame = 0;
  for (Level level; std::getline(lines, level.function);) {
    if (level.function.starts_with("0x")) {
      frame = std::strtoull(level.function.c_str(), nullptr, 16) + 1;
    } else if (std::getline(lines, level.line)) {
      levels[frame].push_back(level);
    }
  }
  return levels;
}

/// The innermost line of the program's own.
std::string own_line(const std::vector<uint64_t>& frames, Levels& levels) {
  // A launch passes through nvcc's stub, then through a wrapper that has the line of the kernel's definition.
  bool in_wrapper = false;
  for (const uint64_t frame : frames) {
    for (const auto& [function, line] : levels[frame]) {
      const bool in_stub = function.find("__device_stub_") != std::string::npos;
      if (std::exchange(in_wrapper, in_stub) || in_stub || !is_own_line(line)) continue;
      return std::filesystem::path{line.substr(0, line.find(" (discriminator"))}.lexically_normal();
    }
  }
  return {};
}

}  // namespace

Error refusal(const std::string& region, std::string cause, std::string remedy) {
  return Error{{.code = ExitCode::kRefused,
                .summary = formatted("cannot export region '{}' faithfully", region),
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

std::vector<std::string> source_lines(const std::vector<const journal::Site*>& sites) {
  std::map<std::string, std::set<uint64_t>> frames;
  for (const journal::Site* site : sites)
    frames[site->object].insert(site->frames.begin(), site->frames.end());
  std::map<std::string, Levels> levels;
  for (const auto& [object, addresses] : frames) levels[object] = look_up(object, addresses);
  std::vector<std::string> lines;
  lines.reserve(sites.size());
  for (const journal::Site* site : sites) {
    lines.push_back(site->source_line.empty() ? own_line(site->frames, levels[site->object])
                                              : site->source_line);
  }
  return lines;
}

std::string at_site(const journal::Site& site) {
  const std::string line = source_lines({&site}).front();
  return line.empty() ? line : " at " + line;
}

std::string short_site(const journal::Site& site) {
  const std::string line = std::filesystem::path{source_lines({&site}).front()}.filename();
  return line.empty() ? line : " at " + line;
}

std::string describe_step(const Call& call, const RecordedStep& step) {
  if (step.work == nullptr) return "the marker of " + *step.signature;
  const auto number = std::count_if(call.steps.data(), &step,
                                    [](const RecordedStep& earlier) { return earlier.work != nullptr; });
  return formatted("operation {} ({}){}", number, step.signature, at_site(step.submission->site));
}

}  // namespace leapp::recover
