#include "journal/settings.h"

#include <sstream>

#include "base/text.h"

namespace leapp::journal {

std::string encode(const Settings& settings) {
  return formatted("{} {} {} {} {:d} {:d} {}", settings.skip, settings.calls, settings.every,
                   settings.gpu_timeout_s, settings.wait, settings.pools_on, settings.folder.string());
}

std::optional<Settings> decode_settings(const std::string& text) {
  std::istringstream fields{text};
  fields.imbue(std::locale::classic());
  Settings settings;
  fields >> settings.skip >> settings.calls >> settings.every >> settings.gpu_timeout_s >> settings.wait >>
      settings.pools_on >> std::ws;
  std::string folder;
  if (!std::getline(fields, folder, '\0') || settings.every == 0) return std::nullopt;
  settings.folder = folder;
  return settings;
}

}  // namespace leapp::journal
