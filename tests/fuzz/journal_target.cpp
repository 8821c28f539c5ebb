#include <algorithm>

#include "fuzz/outcome.h"
#include "fuzz/targets.h"
#include "program/check.h"
#include "recover/recover.h"

namespace leapp::fuzz {
namespace {

/// In place of nvdisasm: the kernel reads through each pointer-sized parameter, and writes through the last.
Effects plausible_effects(const Kernel& kernel) {
  Effects effects{.unknown_because = ""};
  uint32_t end = 0;
  for (const ByteRange& range : kernel.parameters) {
    end = std::max(end, range.offset + range.size_bytes);
    if (range.size_bytes != 8 || range.offset % 8 != 0) continue;
    effects.reads.direct.words.insert(range.offset);
    effects.writes.direct.words = {range.offset};
  }
  effects.loaded = {{0, end}};
  return effects;
}

journal::Site without_object(journal::Site site) {
  site.object.clear();
  return site;
}

}  // namespace

void journal_target(ByteSpan input) {
  journal::Journal journal = journal::read_journal({input});
  // Otherwise addr2line would be run on whatever file the input names.
  for (journal::Event& event : journal.events) {
    if (auto* submission = std::get_if<journal::Submission>(&event))
      submission->site = without_object(*submission->site);
    if (auto* use = std::get_if<journal::Unmodelled>(&event)) use->site = without_object(*use->site);
  }
  if (journal.failure) succeeds([&] { throw Error{*journal.failure}; });

  succeeds([&] { check_program(recover::list_regions(journal)); });
  succeeds([&] { check_program(recover::recover_program(journal).program); });
  for (Kernel& kernel : journal.kernels) kernel.effects = plausible_effects(kernel);
  succeeds([&] { check_program(recover::recover_program(std::move(journal)).program); });
}

}  // namespace leapp::fuzz
