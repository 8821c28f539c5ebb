#include "recover/discovery.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "recover/derivation.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using Words = std::set<uint32_t>;

/// Host code keeps scalars and short vectors. Some word of a longer download would match by chance.
constexpr size_t kLongestKeptBytes = 256;

Words words_of(ByteSpan bytes) {
  Words words;
  for (size_t at = 0; fits(at, sizeof(uint32_t), bytes.size()); at += sizeof(uint32_t))
    words.insert(load<uint32_t>(bytes, at));
  return words;
}

/// The words that would show that the host passed downloaded bytes back. They include reciprocals, since
/// frameworks turn a division into a multiplication. Zero and one are too common to show anything.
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

/// The words that the host gives a step: its parameters, its fill value or the bytes of a short upload.
Words given_to(const RecordedStep& step) {
  if (const auto* launch = step.as<journal::LaunchWork>()) return words_of(launch->parameters);
  if (const auto* fill = step.as<journal::FillWork>()) return {fill->fill.value};
  const auto* copy = step.upload();
  const bool short_upload = copy != nullptr && copy->payload.size() <= kLongestKeptBytes;
  return short_upload ? words_of(copy->payload.bytes()) : Words{};
}

std::string describe(const OneOffDownload& download) {
  return formatted("only in call {}, the host reads {}", download.call->number,
                   describe_step(*download.call, *download.step));
}

}  // namespace

void require_enough_calls(const RegionCalls& region) {
  if (region.calls.size() >= 2) return;
  std::string cause = formatted("there is nothing to check against: {} kept",
                                counted(region.calls.size(), "call was", "calls were"));
  if (region.boundary != journal::Boundary::kMarkers) {
    throw refusal(
        region.name, cause,
        region.boundary == journal::Boundary::kLaunch
            ? "choose a kernel that is launched once in each step, and at least three times beyond any --skip"
            : "put the range around one step rather than the whole loop, close it, and run it at least twice "
              "beyond any --skip");
  }
  if (region.unfinished > 0) cause += formatted(", and {} never closed", counted(region.unfinished, "call"));
  throw refusal(region.name, cause,
                "run the region at least twice with different inputs, beyond any --skip, and close each call "
                "with `leapp_end` or `output_tensors`");
}

Discovery discover(const Journal& journal, const RegionCalls& region) {
  require_enough_calls(region);
  const std::vector<Call>& calls = region.calls;
  size_t steady = 0;
  while (steady + 2 < calls.size() && !match_repetition(calls[steady], calls[steady + 1])) ++steady;
  Discovery discovery{.first_steady = steady,
                      .initial_call = journal.start.pools_on && steady > 0 ? calls.size() - 1 : 0};
  for (size_t call = 0; call + 1 < calls.size(); ++call) {
    std::set<const RecordedStep*> repeated;
    if (call < steady) {
      const Counterparts counterparts = match_from_end(calls.back(), calls[call]);
      repeated.insert(counterparts.begin(), counterparts.end());
    } else {
      for (const RecordedStep& step : calls[call].steps) repeated.insert(&step);
    }
    const auto& derived =
        discovery.input_derived.emplace_back(follow_inputs(journal, calls[call], calls.back(), repeated));
    for (const RecordedStep& step : calls[call].steps) {
      if (step.download() != nullptr && !repeated.contains(&step) &&
          derived.contains(*step.download()->source.allocation))
        discovery.downloads.push_back({&calls[call], &step});
    }
  }
  return discovery;
}

void check_one_off_downloads(const Discovery& discovery, const AlignedCalls& aligned,
                             std::vector<Note>& notes) {
  if (discovery.downloads.empty()) return;
  std::map<uint32_t, OneOffDownload> downloaded;
  for (const OneOffDownload& download : discovery.downloads) {
    for (const uint32_t word : forms_of(download.step->download()->payload))
      downloaded.emplace(word, download);
  }
  for (size_t index = 0; index < aligned.captured().steps.size(); ++index) {
    for (const uint32_t word : given_to(aligned.captured().steps[index])) {
      if (!downloaded.contains(word)) continue;
      throw aligned.refuse(
          formatted("one-off work carries an input into later calls: {}, and gives it to {} ever after",
                    describe(downloaded.at(word)), aligned.describe(index)),
          "compute it outside the region and mark it as an input; to freeze it on purpose, raise --skip");
    }
  }
  notes.push_back(
      {true, describe(discovery.downloads.front()) +
                 ", which comes from an input; if the host keeps anything of it, that is frozen"});
}

}  // namespace leapp::recover
