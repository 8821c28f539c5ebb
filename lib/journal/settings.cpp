#include "journal/settings.h"

#include <fcntl.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/file.h"
#include "base/text.h"

namespace leapp::journal {

bool Settings::infers_ports() const {
  return std::ranges::any_of(regions,
                             [](const Selector& one) { return one.kind != Selector::Kind::kMarked; });
}

void create_flag(const std::filesystem::path& path) {
  const Descriptor flag{open(path.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)};
}

Error cannot_record(std::string cause, std::string remedy) {
  return Error{{.code = ExitCode::kNoGpu,
                .summary = "cannot record through CUPTI",
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

std::string encode(const Settings& settings) {
  std::ostringstream regions;
  for (const Selector& selector : settings.regions) regions << std::quoted(to_string(selector)) << ' ';
  return formatted("{} {} {} {} {} {} {:d} {:d} {} {}{}", settings.watch_calls, settings.watch_seconds,
                   settings.skip, settings.calls, settings.every, settings.gpu_timeout_s, settings.wait,
                   settings.pools_on, settings.regions.size(), regions.str(), settings.folder.string());
}

std::optional<Settings> decode_settings(const std::string& text) {
  std::istringstream fields{text};
  fields.imbue(std::locale::classic());
  Settings settings;
  size_t regions = 0;
  fields >> settings.watch_calls >> settings.watch_seconds >> settings.skip >> settings.calls >>
      settings.every >> settings.gpu_timeout_s >> settings.wait >> settings.pools_on >> regions;
  for (std::string word; settings.regions.size() < regions && fields >> std::quoted(word);)
    settings.regions.push_back(parse_selector(word));
  fields >> std::ws;
  std::string folder;
  if (!std::getline(fields, folder, '\0') || settings.every == 0) return std::nullopt;
  settings.folder = folder;
  return settings;
}

}  // namespace leapp::journal
