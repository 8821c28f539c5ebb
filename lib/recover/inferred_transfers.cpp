// What the host does between a download and later work cannot be seen, and no marker vouches for it. So only
// a download at the end of a call is a result beyond doubt.
#include <algorithm>

#include "base/text.h"
#include "recover/inferred.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

using journal::CopyWork;

/// A download of this size or less is one number, which programs read to decide something.
constexpr uint64_t kScalarBytes = 8;

constexpr const char* kRemedy =
    "end the call at that download, keep the value on the GPU, or mark the region and its ports";

bool is_download(const Step& step) {
  const auto* copy = step.as<CopyWork>();
  return copy != nullptr && !copy->target.allocation;
}

Views views_of(const Series& series, size_t step) {
  Views views;
  for (const std::vector<const Step*>& counterparts : series.counterparts) {
    std::optional<View>& view = views.emplace_back();
    const CopyWork* copy = counterparts[step] != nullptr ? counterparts[step]->as<CopyWork>() : nullptr;
    const CopyWork& model = *series.captured().steps[step].as<CopyWork>();
    if (copy == nullptr || copy->payload.size() != model.payload.size()) continue;
    if (!model.source.allocation && copy->target.allocation)
      view = {copy->target, packed(reversed(copy->pattern)), copy->payload};
    if (!model.target.allocation && copy->source.allocation)
      view = {copy->source, packed(copy->pattern), copy->payload};
  }
  return views;
}

}  // namespace

std::vector<InferredPort> infer_transfer_ports(const Series& series, const Usage& usage,
                                               std::vector<Note>& notes) {
  const std::vector<Step>& steps = series.captured().steps;
  size_t end_of_work = steps.size();
  while (end_of_work > 0 && is_download(steps[end_of_work - 1])) --end_of_work;

  std::vector<InferredPort> ports;
  std::optional<size_t> early_result;
  for (size_t index = 0; index < steps.size(); ++index) {
    const auto* copy = steps[index].as<CopyWork>();
    if (copy == nullptr || (copy->source.allocation && copy->target.allocation)) continue;
    const bool varies = payload_varies(series, index, usage.steps[index].stored).has_value();
    if (!copy->source.allocation) {
      // A port cannot hold this process's addresses, so such an upload is refused later if it varies.
      if (!varies || !usage.steps[index].stored.empty()) continue;
      if (early_result) {
        throw series.refuse(
            formatted("host dependence: the host reads {}, and may make of it the bytes that {} sends",
                      series.describe(*early_result), series.describe(index)),
            kRemedy);
      }
      ports.push_back({PortRole::kInput, views_of(series, index), {}, index, "is", true});
      continue;
    }
    const bool last = index >= end_of_work;
    const bool scalar = copy->payload.size() <= kScalarBytes;
    if (!varies && (scalar || !last)) continue;  // it becomes a guard
    if (!last && scalar) {
      throw series.refuse(
          formatted("host dependence: the host reads {}, a number that changes between calls, "
                    "and may steer {} by it",
                    series.describe(index), series.describe(end_of_work - 1)),
          kRemedy);
    }
    if (!last && !early_result) early_result = index;
    ports.push_back({PortRole::kOutput, {}, views_of(series, index), index, "is", true});
  }
  if (early_result) {
    notes.push_back({true, formatted("{} comes before the call's last GPU work; if the host ever steers that "
                                     "work by it, the model will not",
                                     steps[*early_result].signature)});
  }
  return ports;
}

}  // namespace leapp::recover
