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
  std::vector<std::string> command{"addr2line", "--inlines", "--functions", "-e", executable};
  // A return address belongs to the line after the call.
  for (const uint64_t frame : frames) command.push_back(formatted("{:#x}", frame - 1));
  std::istringstream lines{run_tool(command, std::chrono::seconds{10}).output};
  // A launch passes through nvcc's stub, then through a wrapper that has the line of the kernel's definition.
  bool in_wrapper = false;
  for (std::string function, line; std::getline(lines, function) && std::getline(lines, line);) {
    const bool in_stub = function.find("__device_stub_") != std::string::npos;
    if (std::exchange(in_wrapper, in_stub) || in_stub || !is_own_line(line)) continue;
    return std::filesystem::path{line.substr(0, line.find(" (discriminator"))}.lexically_normal();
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
