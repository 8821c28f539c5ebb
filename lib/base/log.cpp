#include "base/log.h"

#include <utility>

namespace leapp {
namespace {

std::function<void(LogLevel, std::string_view)>& log_sink() {
  // Never destroyed: guest libraries are still called while their process exits.
  static auto* sink = new std::function<void(LogLevel, std::string_view)>;
  return *sink;
}

}  // namespace

void log(LogLevel level, std::string_view message) {
  if (log_sink()) log_sink()(level, message);
}

void set_log_sink(std::function<void(LogLevel, std::string_view)> sink) { log_sink() = std::move(sink); }

}  // namespace leapp
