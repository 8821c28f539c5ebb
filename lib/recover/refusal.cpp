#include "recover/refusal.h"

#include <algorithm>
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

std::string native_line(const std::string& executable, const std::vector<uint64_t>& frames) {
  std::error_code ignored;
  if (frames.empty() || !executable.starts_with('/') ||
      !std::filesystem::is_regular_file(executable, ignored))
    return {};
  std::vector<std::string> command{"addr2line", "--inlines", "-e", executable};
  // A return address belongs to the line after the call.
  for (const uint64_t frame : frames) command.push_back(formatted("{:#x}", frame - 1));
  std::istringstream lines{run_tool(command, std::chrono::seconds{10}).output};
  for (std::string line; std::getline(lines, line);) {
    if (is_own_line(line)) return line.substr(0, line.find(" (discriminator"));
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

std::string at_site(const Journal& journal, const journal::Site& site) {
  const std::string line =
      site.source_line.empty() ? native_line(journal.start.executable, site.frames) : site.source_line;
  return line.empty() ? line : " at " + line;
}

std::string describe_step(const Journal& journal, const Call& call, const Step& step) {
  if (step.work == nullptr) return "the marker of " + step.signature;
  const auto number =
      std::count_if(call.steps.data(), &step, [](const Step& earlier) { return earlier.work != nullptr; });
  return formatted("operation {} ({}){}", number, step.signature, at_site(journal, step.submission->site));
}

}  // namespace leapp::recover
