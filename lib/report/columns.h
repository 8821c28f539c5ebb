#pragma once

#include <string>
#include <vector>

namespace leapp {

/// Rows of text in aligned, indented columns.
class Columns {
 public:
  /// Makes each cell printable.
  void add(std::vector<std::string> cells);

  /// One line for each row. A column that is empty throughout takes no room, and a very wide cell pushes its
  /// own row along rather than widen the others.
  std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

/// "0-3,7,9" for those numbers in any order, or "-" for none.
std::string number_ranges(std::vector<uint32_t> numbers);

}  // namespace leapp
