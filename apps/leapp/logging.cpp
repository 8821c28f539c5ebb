#include "logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/log.h"
#include "report/escape.h"
#include "status_line.h"

namespace leapp {
namespace {

spdlog::color_mode colour_mode() {
  const char* no_colour = std::getenv("NO_COLOR");
  return no_colour != nullptr && *no_colour != '\0' ? spdlog::color_mode::never
                                                    : spdlog::color_mode::automatic;
}

spdlog::logger& logger() {
  static spdlog::logger instance{"leapp",
                                 std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>(colour_mode())};
  return instance;
}

void show(spdlog::level::level_enum level, std::string_view message) {
  if (!logger().should_log(level)) return;
  const std::string text = printable_lines(message, "  ");
  erase_status_line();
  logger().log(level, spdlog::string_view_t{text});
}

spdlog::level::level_enum level_of(LogLevel level) {
  switch (level) {
    case LogLevel::kDebug: return spdlog::level::debug;
    case LogLevel::kInfo: return spdlog::level::info;
    case LogLevel::kWarning: break;
  }
  return spdlog::level::warn;
}

}  // namespace

void start_logging(bool verbose, bool quiet) {
  logger().set_pattern("%n: %^%l%$: %v");
  logger().set_level(quiet ? spdlog::level::err : verbose ? spdlog::level::debug : spdlog::level::info);
  set_log_sink([](LogLevel level, std::string_view message) { show(level_of(level), message); });
  if (!quiet) start_status_line();
}

void log_report(const std::string& text) { std::fputs(text.c_str(), stderr); }

void log_problem(const Problem& problem) {
  std::string text = printable(problem.summary);
  if (!problem.cause.empty()) text += "\ncause: " + printable_lines(problem.cause, "  ");
  if (!problem.remedy.empty()) text += "\nremedy: " + printable_lines(problem.remedy, "  ");
  show(spdlog::level::err, text);
}

}  // namespace leapp
