#include "journal/survey.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "base/text.h"

namespace leapp::journal {
namespace {

constexpr std::string_view kPrefix = "survey.";

/// Ranges that are named after a step's number would fill the disk.
constexpr size_t kMostEntries = 10000;

}  // namespace

// An entry is its count, as 8 bytes that are overwritten in place, then its selector and a null character.
void SurveyWriter::count(const Selector& selector) {
  if (process_ != getpid()) {
    process_ = getpid();
    const std::filesystem::path path = folder_ / formatted("{}{}", kPrefix, process_);
    file_ = Descriptor{open(path.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600)};
    size_bytes_ = 0;
    entries_.clear();
  }
  auto found = entries_.find(selector);
  if (found == entries_.end()) {
    if (entries_.size() == kMostEntries) return;
    const std::string text = to_string(selector);
    found = entries_.emplace(selector, Entry{size_bytes_}).first;
    size_bytes_ += sizeof(uint64_t);
    std::ignore = pwrite(file_.get(), text.c_str(), text.size() + 1, static_cast<off_t>(size_bytes_));
    size_bytes_ += text.size() + 1;
  }
  Entry& entry = found->second;
  ++entry.count;
  std::ignore = pwrite(file_.get(), &entry.count, sizeof(entry.count), static_cast<off_t>(entry.position));
}

std::vector<Candidate> read_survey(const std::filesystem::path& folder) {
  std::vector<Candidate> candidates;
  std::map<std::string, size_t> positions;
  const std::set<std::filesystem::path> paths{std::filesystem::directory_iterator{folder}, {}};
  for (const std::filesystem::path& path : paths) {
    if (!path.filename().string().starts_with(kPrefix)) continue;
    std::ifstream file{path, std::ios::binary};
    uint64_t count = 0;
    for (std::string text;
         file.read(reinterpret_cast<char*>(&count), sizeof(count)) && std::getline(file, text, '\0');) {
      const auto [position, added] = positions.emplace(text, candidates.size());
      if (added) candidates.push_back({parse_selector(text)});
      candidates[position->second].count += count;
    }
  }
  return candidates;
}

}  // namespace leapp::journal
