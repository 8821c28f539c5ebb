#pragma once

#include <functional>
#include <string_view>

namespace leapp {

enum class LogLevel { kDebug, kInfo, kWarning };

/// Libraries never print. They tell of their progress here, and it is dropped unless the application has
/// installed a sink.
void log(LogLevel level, std::string_view message);

/// Call before any thread that logs is started.
void set_log_sink(std::function<void(LogLevel, std::string_view)> sink);

}  // namespace leapp
