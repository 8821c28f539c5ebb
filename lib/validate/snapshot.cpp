#include "validate/snapshot.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "compare buffers on the GPU";

}  // namespace

Snapshot::Snapshot(Session& session) : session_(session) {}

std::vector<BufferPart> Snapshot::whole(const std::vector<BufferId>& buffers) const {
  std::vector<BufferPart> parts;
  parts.reserve(buffers.size());
  for (const BufferId id : buffers)
    parts.push_back({id, 0, session_.model().region().buffers[id].size_bytes});
  return parts;
}

void Snapshot::lay_out(const std::vector<BufferPart>& parts) {
  entries_.clear();
  ArenaLayout layout;
  layout.place(parts.size() * sizeof(uint32_t));
  for (const BufferPart& part : parts) {
    const uint64_t size_bytes = part.end - part.begin;
    if (size_bytes != 0)
      entries_.push_back(
          {part, session_.address_of_buffer(part.buffer) + part.begin, size_bytes, layout.place(size_bytes)});
  }
  if (layout.size_bytes() > capacity_bytes_) {
    check(driver().cuStreamSynchronize(session_.stream()), kAction);
    memory_.reset();
    memory_ = allocate_device(layout.size_bytes());
    capacity_bytes_ = layout.size_bytes();
  }
  for (Entry& entry : entries_) entry.copy += address_of(memory_.get());
}

void Snapshot::take(const std::vector<BufferId>& buffers) { take_parts(whole(buffers)); }

void Snapshot::take_parts(const std::vector<BufferPart>& parts) {
  lay_out(parts);
  for (const Entry& entry : entries_)
    check(driver().cuMemcpyAsync(entry.copy, entry.address, entry.size_bytes, session_.stream()), kAction);
}

void Snapshot::take_zeros(const std::vector<BufferId>& buffers) {
  lay_out(whole(buffers));
  for (const Entry& entry : entries_)
    check(driver().cuMemsetD8Async(entry.copy, 0, entry.size_bytes, session_.stream()), kAction);
}

void Snapshot::restore() {
  for (const Entry& entry : entries_)
    check(driver().cuMemcpyAsync(entry.address, entry.copy, entry.size_bytes, session_.stream()), kAction);
}

std::vector<BufferId> Snapshot::changed() {
  std::vector<BufferId> buffers;
  for (const BufferPart& part : changed_parts()) buffers.push_back(part.buffer);
  return buffers;
}

std::vector<BufferPart> Snapshot::changed_parts() {
  CUstream stream = session_.stream();
  std::vector<uint32_t> flags(entries_.size());
  if (!flags.empty()) {
    const CUdeviceptr start = address_of(memory_.get());
    const size_t flag_bytes = flags.size() * sizeof(uint32_t);
    check(driver().cuMemsetD8Async(start, 0, flag_bytes, stream), kAction);
    for (size_t index = 0; index < entries_.size(); ++index) {
      const Entry& entry = entries_[index];
      const RangePair pair{entry.address, entry.copy, entry.size_bytes, start + index * sizeof(uint32_t)};
      check(issue_launch(session_.model().lowering().compare_ranges(pair), stream), kAction);
    }
    check(driver().cuMemcpyDtoHAsync(flags.data(), start, flag_bytes, stream), kAction);
  }
  check(driver().cuStreamSynchronize(stream), kAction);
  std::vector<BufferPart> parts;
  for (size_t index = 0; index < flags.size(); ++index) {
    if (flags[index] != 0) parts.push_back(entries_[index].part);
  }
  return parts;
}

}  // namespace leapp
