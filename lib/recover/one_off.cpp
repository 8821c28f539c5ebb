#include "recover/one_off.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using Words = std::set<uint32_t>;

/// Hosts keep scalars and short vectors. Anything longer would match by chance.
constexpr size_t kLongestKeptBytes = 256;

Words words_of(ByteSpan bytes) {
  Words words;
  for (size_t at = 0; fits(at, sizeof(uint32_t), bytes.size()); at += sizeof(uint32_t))
    words.insert(load<uint32_t>(bytes, at));
  return words;
}

/// The words in which downloaded bytes may come back. Frameworks turn a division into a multiplication.
Words forms_of(const Blob& downloaded) {
  if (downloaded.size() > kLongestKeptBytes) return {};
  Words forms;
  for (const uint32_t word : words_of(downloaded.bytes())) {
    const auto value = std::bit_cast<float>(word);
    if (word <= 1 || value == 1) continue;
    forms.insert(word);
    if (std::isnormal(value)) forms.insert(std::bit_cast<uint32_t>(1 / value));
  }
  return forms;
}

/// What the host gives a step.
Words given_to(const Step& step) {
  if (const auto* launch = step.as<journal::LaunchWork>()) return words_of(launch->parameters);
  if (const auto* fill = step.as<journal::FillWork>()) return {fill->fill.value};
  const auto* copy = step.as<journal::CopyWork>();
  const bool short_upload =
      copy != nullptr && !copy->source.allocation && copy->payload.size() <= kLongestKeptBytes;
  return short_upload ? words_of(copy->payload.bytes()) : Words{};
}

}  // namespace

void check_one_off_downloads(Draft& draft, std::span<const Allocations> derived) {
  const Series& series = draft.series;
  std::map<uint32_t, std::pair<const Call*, const Step*>> sources;
  std::optional<std::pair<const Call*, const Step*>> first;
  for (size_t index = 0; index < series.first_steady; ++index) {
    const Call& call = series.calls()[index];
    const std::set<const Step*> repeated{series.counterparts[index].begin(),
                                         series.counterparts[index].end()};
    for (const Step& step : call.steps) {
      const auto* copy = step.as<journal::CopyWork>();
      if (copy == nullptr || copy->target.allocation || repeated.contains(&step) ||
          !derived[index].contains(*copy->source.allocation))
        continue;
      if (!first) first = {&call, &step};
      for (const uint32_t word : forms_of(copy->payload)) sources.emplace(word, std::pair{&call, &step});
    }
  }
  if (!first) return;
  const auto reading = [](const std::pair<const Call*, const Step*>& download) {
    return formatted("only in call {}, the host reads {}", download.first->number,
                     describe_step(*download.first, *download.second));
  };
  for (size_t index = 0; index < series.captured().steps.size(); ++index) {
    for (const uint32_t word : given_to(series.captured().steps[index])) {
      if (!sources.contains(word)) continue;
      throw series.refuse(
          formatted("one-off work carries an input into later calls: {}, and gives it to {} ever after",
                    reading(sources.at(word)), series.describe(index)),
          "compute it outside the region and mark it as an input; to freeze it on purpose, raise --skip");
    }
  }
  draft.warn(reading(*first) +
             ", which comes from an input; if the host keeps anything of it, that is frozen");
}

}  // namespace leapp::recover
