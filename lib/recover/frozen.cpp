// `note_frozen_buffers`, of checks.h.

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "program/names.h"
#include "recover/checks.h"
#include "recover/history.h"

namespace leapp::recover {
namespace {

constexpr size_t kMostLines = 8;
constexpr size_t kMostOnALine = 3;

/// The frozen buffers that one line of the program reads first. Those with names come first, then the
/// smallest.
struct FrozenGroup {
  std::string line;
  std::vector<const Buffer*> buffers;
};

/// A name from a marker tells a reader more than a symbol that a compiler made up, such as `$str`, or than a
/// template's member.
bool has_useful_name(const Buffer& buffer) {
  return !buffer.name.empty() && (!buffer.global || (buffer.name.front() != '_' &&
                                                     buffer.name.find_first_of("$<") == std::string::npos));
}

auto rank_of(const Buffer* buffer) {
  return std::tuple{!has_useful_name(*buffer), buffer->global.has_value(), buffer->size_bytes,
                    buffer->number};
}

std::vector<FrozenGroup> find_frozen(const Capture& capture) {
  std::map<std::string, std::vector<const Buffer*>> by_line;
  for (const auto& [id, tracked] : capture.usage.buffers) {
    const Buffer& buffer = capture.buffer_of(id);
    const BufferHistory history{capture.aligned, tracked};
    const bool lasting = buffer.kind == BufferKind::kConstant || buffer.kind == BufferKind::kPersistent;
    if (!lasting || !tracked.read || tracked.holds_port || history.changed_by_steady_calls() ||
        history.call_with_other_start())
      continue;
    const RecordedStep& reader = capture.aligned.captured().steps[tracked.first_step];
    by_line[reader.work != nullptr ? reader.submission->site->source_line : ""].push_back(&buffer);
  }
  std::vector<FrozenGroup> groups;
  for (auto& [line, buffers] : by_line) {
    std::ranges::sort(buffers, {}, rank_of);
    groups.push_back({std::filesystem::path{line}.filename(), std::move(buffers)});
  }
  std::ranges::sort(groups, {}, [](const FrozenGroup& group) { return rank_of(group.buffers.front()); });
  return groups;
}

std::string describe(const FrozenGroup& group) {
  std::vector<std::string> parts;
  for (const Buffer* buffer : std::span{group.buffers}.first(std::min(group.buffers.size(), kMostOnALine)))
    parts.push_back(describe(*buffer));
  if (group.buffers.size() > kMostOnALine)
    parts.push_back(formatted("and {} more", group.buffers.size() - kMostOnALine));
  if (!group.line.empty()) parts.push_back("first read at " + group.line);
  return joined(parts);
}

}  // namespace

void note_frozen_buffers(Capture& capture) {
  const std::vector<FrozenGroup> groups = find_frozen(capture);
  if (groups.empty()) return;
  size_t count = 0;
  uint64_t constant_bytes = 0;
  uint64_t other_bytes = 0;
  for (const FrozenGroup& group : groups) {
    count += group.buffers.size();
    for (const Buffer* buffer : group.buffers)
      (buffer->kind == BufferKind::kConstant ? constant_bytes : other_bytes) += buffer->size_bytes;
  }
  capture.remark(
      formatted("{} did not change while tracing, and {} frozen: {} of the constants{}{}",
                counted(count, "undeclared buffer"), count == 1 ? "is" : "are", size_text(constant_bytes),
                other_bytes > 0 ? formatted(", and {} that kernels may write", size_text(other_bytes)) : "",
                groups.size() > kMostLines ? "; the named ones and the smallest follow" : ""));
  for (const FrozenGroup& group : std::span{groups}.first(std::min(groups.size(), kMostLines)))
    capture.remark("frozen: " + describe(group));
}

}  // namespace leapp::recover
