#pragma once

// What a program offers as regions. Each of its processes counts in a file of its own, which is up to date at
// every moment, since a program with no region is never told to stop and may well be killed.

#include <map>

#include "base/file.h"
#include "journal/selector.h"

namespace leapp::journal {

struct Candidate {
  Selector selector;  ///< a kernel's name is its symbol
  uint64_t count = 0;
};

class SurveyWriter {
 public:
  explicit SurveyWriter(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Counts one occurrence. The survey is only advice, so one that cannot be written is left short.
  void count(const Selector& selector);

 private:
  struct Entry {
    uint64_t position = 0;
    uint64_t count = 0;
  };

  std::filesystem::path folder_;
  int process_ = 0;  ///< that opened the file; the child of a fork starts its own
  Descriptor file_;
  uint64_t size_bytes_ = 0;
  std::map<Selector, Entry> entries_;
};

/// The sums over every process, in the order in which each process first met them.
std::vector<Candidate> read_survey(const std::filesystem::path& folder);

}  // namespace leapp::journal
