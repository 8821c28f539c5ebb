#include "validate/divergence.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "program/observations.h"

namespace leapp {
namespace {

struct Wording {
  std::string_view name;
  std::string_view likely;
  std::string_view remedy;
};

/// In the order of Cause.
const std::array<Wording, 11> kWordings{{
    {"unknown", "something that tracing cannot see, such as a clock, an address or the order of threads",
     "mark everything that changes between calls as an input or as state, and keep kernels to device memory"},
    {"changed_constant", "a changed constant", "export the model again from its trace"},
    {"undeclared_input", "an undeclared input",
     "mark that tensor as an input, or as state if the region updates it too"},
    {"random_offset", "a random generator's offset", remedy_for(HostSource::kRandomOffset)},
    {"downloaded_value", "a value that the host downloaded", remedy_for(HostSource::kDownload)},
    {"changed_parameter", "a counter, a clock or a random seed", remedy_for(HostSource::kCounter)},
    {"carried_over", "a difference from before this call, in state or in an undeclared input",
     "mark that tensor as an input or as state, and trace the program again"},
    {"uninitialised", "memory that is read before the call has written it",
     "clear that tensor in the region before it is used"},
    {"atomic_order", "the order in which it adds floats atomically",
     "use a kernel that adds in a fixed order, or allow more with --rtol and --atol"},
    {"timing", "a race, or a kernel whose result varies from run to run",
     "check the kernels with `compute-sanitizer --tool racecheck`"},
    {"fault", "an index out of range, or a pointer that replay could not relocate",
     "check that inputs used as indices are in range; compute-sanitizer gives the instruction"},
}};
static_assert(std::tuple_size_v<decltype(kWordings)> == static_cast<size_t>(Cause::kFault) + 1);

const Wording& wording_of(Cause cause) { return kWordings.at(static_cast<size_t>(cause)); }

std::string place_of(const Divergence& divergence) {
  if (!divergence.operation) return "it does not happen when the operations run one at a time";
  const std::string operation = divergence.operation->description +
                                (divergence.source_line.empty() ? "" : " at " + divergence.source_line);
  if (divergence.cause == Cause::kFault) return "the fault is in " + operation;
  const std::string& buffer = divergence.buffer.value().description;
  return divergence.confirmed
             ? formatted("the first to differ is {}, in {}", operation, buffer)
             : formatted("the likeliest to differ first is {}, in {}, which cannot be compared with eager's",
                         operation, buffer);
}

std::string words_text(const std::vector<ChangedWord>& words) {
  constexpr size_t kMostListed = 4;
  std::vector<std::string> parts;
  for (const ChangedWord& word : std::span{words}.first(std::min(words.size(), kMostListed))) {
    const std::vector<std::string> texts = word_texts(std::array{word.replayed, word.eager});
    parts.push_back(formatted("bytes {} to {} are {} where eager had {}", word.offset, word.offset + 3,
                              texts.front(), texts.back()));
  }
  if (words.size() > kMostListed) parts.push_back(formatted("and {} more", words.size() - kMostListed));
  return "its parameters changed between calls: " + joined(parts);
}

}  // namespace

std::string_view name_of(Cause cause) { return wording_of(cause).name; }

std::string remedy_for(const Divergence& divergence) {
  return std::string{wording_of(divergence.cause).remedy};
}

std::vector<std::string> describe(const Divergence& divergence) {
  std::vector<std::string> phrases{place_of(divergence)};
  if (divergence.unchecked > 0) {
    phrases.push_back(counted(divergence.unchecked, "earlier operation") +
                      " on the way to the port could not be compared");
  }
  if (!divergence.words.empty()) phrases.push_back(words_text(divergence.words));
  if (divergence.culprit)
    phrases.push_back(formatted("it reads {}, which is not as in eager", divergence.culprit->description));
  phrases.push_back(formatted("the likely cause is {}", wording_of(divergence.cause).likely));
  return phrases;
}

}  // namespace leapp
