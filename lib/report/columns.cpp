#include "report/columns.h"

#include <algorithm>

#include "base/text.h"
#include "report/escape.h"

namespace leapp {
namespace {

size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void Columns::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Columns::text() const {
  constexpr size_t kWidest = 44;
  constexpr size_t kGap = 2;
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = width_of(row[i]);
      widths[i] = std::max(widths[i], width <= kWidest ? width : 1);
    }
  }
  std::string result;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      line.append(kGap, ' ').append(row[i]).append(widths[i] - std::min(widths[i], width_of(row[i])), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    result.append(line).push_back('\n');
  }
  return result;
}

std::string number_ranges(std::vector<uint32_t> numbers) {
  std::ranges::sort(numbers);
  std::vector<std::string> parts;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    if (last == first) {
      parts.push_back(formatted("{}", numbers[first]));
    } else {
      parts.push_back(formatted("{}{}{}", numbers[first], last == first + 1 ? ',' : '-', numbers[last]));
    }
  }
  return parts.empty() ? "-" : joined(parts, ",");
}

}  // namespace leapp
