#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace leapp {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, with fmt compiled once into this library. Guest libraries thus need no libfmt.so, and no
/// other file pays for the header-only build.
template <typename... Values>
std::string formatted(fmt::format_string<Values...> pattern, Values&&... values) {
  return format_arguments(pattern, fmt::make_format_args(values...));
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// "1 launch", "2 launches". The plural defaults to the singular with an "s".
std::string counted(uint64_t count, std::string_view singular, std::string_view plural = {});

/// "512 B", "1.5 MiB".
std::string size_text(uint64_t size_bytes);

/// A C++ symbol as its source spells it; any other name unchanged.
std::string demangled(const std::string& symbol);

/// A kernel's name for lists: demangled, without its return type and parameters, and cut to fit a line.
std::string kernel_name(const std::string& symbol);

/// A kernel's name for sentences. A long name loses its namespaces, and then all its template arguments but
/// the longest word in them, which usually says what the kernel computes.
std::string short_kernel_name(const std::string& symbol);

bool is_utf8(std::string_view text);

}  // namespace leapp
