#pragma once

// The survey counts what a program offers as regions: marked regions, NVTX ranges, profiler starts and
// kernels. Each process counts in a file of its own. The file is up to date at every moment, because a
// program in which no region is found is never told to stop, and may well be killed.

#include <map>

#include "base/file.h"
#include "journal/selector.h"

namespace leapp::journal {

/// Something that `--region` could select, and how many times it occurred.
struct Candidate {
  Selector selector;  ///< for a kernel, the name is its symbol
  uint64_t count = 0;
};

/// Writes one process's survey file in `folder`. It is not safe to use from several threads at once.
class SurveyWriter {
 public:
  explicit SurveyWriter(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Counts one occurrence. The survey is only advice, so a failure to write it is ignored.
  void count(const Selector& selector);

 private:
  struct Entry {
    uint64_t position = 0;  ///< the offset of the count in the file
    uint64_t count = 0;
  };

  std::filesystem::path folder_;
  int process_ = 0;  ///< the process that opened the file; the child of a fork opens its own
  Descriptor file_;
  uint64_t size_bytes_ = 0;
  std::map<Selector, Entry> entries_;
};

/// Sums the counts of every process's file in `folder`. Each file's new candidates come in the order in which
/// that process first met them.
std::vector<Candidate> read_survey(const std::filesystem::path& folder);

}  // namespace leapp::journal
