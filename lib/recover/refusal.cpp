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

/// The innermost line of the program's own for each return address that has one.
std::map<uint64_t, std::string> native_lines(const std::string& executable,
                                             const std::set<uint64_t>& frames) {
  constexpr size_t kMostFrames = 4096;
  std::error_code ignored;
  if (frames.empty() || !executable.starts_with('/') ||
      !std::filesystem::is_regular_file(executable, ignored))
    return {};
  std::vector<std::string> command{"addr2line", "--addresses", "--inlines", "-e", executable};
  // A return address belongs to the line after the call.
  for (const uint64_t frame : frames) {
    if (command.size() < kMostFrames) command.push_back(formatted("{:#x}", frame - 1));
  }
  std::istringstream lines{run_tool(command, std::chrono::seconds{10}).output};
  std::map<uint64_t, std::string> found;
  uint64_t frame = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("0x") && line.find(':') == std::string::npos) {
      frame = std::strtoull(line.c_str(), nullptr, 16) + 1;
    } else if (is_own_line(line)) {
      found.emplace(frame, line.substr(0, line.find(" (discriminator")));
    }
  }
  return found;
}

}  // namespace

Error refusal(const std::string& region, std::string cause, std::string remedy) {
  return Error{{.code = ExitCode::kRefused,
                .summary = formatted("cannot export region '{}' faithfully", region),
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

std::vector<std::string> source_lines(const Journal& journal,
                                      const std::vector<const journal::Site*>& sites) {
  std::set<uint64_t> frames;
  for (const journal::Site* site : sites) {
    if (site->source_line.empty()) frames.insert(site->frames.begin(), site->frames.end());
  }
  const std::map<uint64_t, std::string> known = native_lines(journal.start.executable, frames);
  std::vector<std::string> lines;
  for (const journal::Site* site : sites) {
    const auto frame =
        std::ranges::find_if(site->frames, [&](uint64_t each) { return known.contains(each); });
    lines.push_back(site->source_line.empty() && frame != site->frames.end() ? known.at(*frame)
                                                                             : site->source_line);
  }
  return lines;
}

std::string at_site(const Journal& journal, const journal::Site& site) {
  const std::string line = source_lines(journal, {&site}).front();
  return line.empty() ? line : " at " + line;
}

std::string describe_step(const Journal& journal, const Call& call, const Step& step) {
  if (step.work == nullptr) return "the marker of " + step.signature;
  const auto number =
      std::count_if(call.steps.data(), &step, [](const Step& earlier) { return earlier.work != nullptr; });
  return formatted("operation {} ({}){}", number, step.signature, at_site(journal, step.submission->site));
}

}  // namespace leapp::recover
