// Watched calls that are made up from the last kept call of a journal which a GPU recorded.
#include <doctest/doctest.h>

#include <algorithm>

#include "journal/watch.h"
#include "recover/capture.h"
#include "recover/watch_alignment.h"

namespace leapp::recover {
namespace {

/// Makes the watched call that repeats `call` exactly.
WatchedCall repetition_of(const Journal& journal, const Call& call) {
  WatchedCall watched{.first_fresh = call.first_fresh};
  for (const RecordedStep& step : call.steps) {
    WatchedStep& copy = watched.steps.emplace_back(WatchedStep{.signature = step.signature});
    const auto add = [&](std::vector<WatchedPointer>& to, const Pointer& pointer) {
      to.push_back({pointer.at, pointer.owner, pointer.offset_bytes,
                    journal.allocations.at(pointer.owner).size_bytes});
    };
    const auto add_place = [&](uint64_t at, const journal::Place& place) {
      if (place.allocation)
        add(copy.places, pointer_to(at, place.address, journal.allocations.at(*place.allocation)));
    };
    if (step.marker != nullptr) {
      copy.kind = enters(*step.marker) ? WatchedKind::kPortIn : WatchedKind::kPortOut;
      add_place(0, step.marker->place);
      continue;
    }
    copy.stream = step.submission->stream;
    if (const auto* launch = step.as<journal::LaunchWork>()) {
      copy.kernel = launch->kernel;
      copy.bytes = launch->parameters;
      for (const Pointer& pointer : pointers_of_launch(journal, *step.work)) add(copy.stored, pointer);
      continue;
    }
    copy.kind = WatchedKind::kCopy;
    add_place(0, as_transfer(*step.work)->source);
    add_place(1, as_transfer(*step.work)->target);
    if (const auto* fill = step.as<journal::FillWork>())
      copy.bytes =
          Blob::copy_of(std::as_bytes(std::span{&fill->fill.value, 1}).first(fill->fill.element_bytes))
              .bytes();
  }
  return watched;
}

/// The sample's kernels take only pointers, so this gives each launch four more bytes.
void add_scalar_parameters(Journal& journal) {
  for (Kernel& kernel : journal.kernels) {
    const ByteRange last = kernel.parameters.back();
    kernel.parameters.push_back({last.offset + last.size_bytes, sizeof(uint32_t)});
  }
  for (journal::Event& event : journal.events) {
    auto* submission = std::get_if<journal::Submission>(&event);
    if (submission == nullptr) continue;
    for (journal::Work& work : submission->work) {
      if (auto* launch = std::get_if<journal::LaunchWork>(&work.action))
        launch->parameters.resize(launch->parameters.size() + sizeof(uint32_t));
    }
  }
}

TEST_CASE("changing parameter bytes are not judged, but passed on from a few calls") {
  Journal journal = journal::read_journal(map_file(LEAPP_SOURCE_DIR "/tests/recover/nbody.journal"));
  add_scalar_parameters(journal);
  const RegionCalls calls = split_calls(journal).front();
  const WatchedCall same = repetition_of(journal, calls.calls.back());
  const auto step = static_cast<size_t>(
      std::ranges::find(same.steps, WatchedKind::kLaunch, &WatchedStep::kind) - same.steps.begin());
  REQUIRE(step < same.steps.size());
  const size_t at = same.steps[step].bytes.size() - 2;

  // One byte changes in every call from 20 on, and its neighbour only in call 77.
  for (uint64_t number = 10; number <= 200; ++number) {
    WatchedCall call = same;
    call.number = number;
    Bytes& bytes = call.steps[step].bytes;
    if (number >= 20) bytes[at] ^= static_cast<std::byte>(number);
    if (number == 77) bytes[at + 1] ^= std::byte{1};
    journal.watches[calls.name].calls.emplace_back([call] { return call; });
  }
  Program program{journal.start.target, journal.modules, journal.kernels};
  program.regions.add({.name = calls.name});
  const Capture capture = capture_steady_calls(journal, calls, discover(journal, calls), {}, program);

  CHECK_FALSE(capture.watch_refusal);
  for (const auto& [number, parameters, position] : capture.usage.steps[step].watched)
    CHECK((parameters == journal.watches[calls.name].calls[number - 10]().steps[step].bytes));
  REQUIRE(capture.questions.histories.size() == 1);
  const ArgumentHistory& history = capture.questions.histories.front();
  const auto numbers = std::span{history.calls}.subspan(history.kept_calls);
  REQUIRE(numbers.size() == 16);
  CHECK(std::ranges::is_sorted(numbers));
  CHECK(numbers.front() == 20);
  CHECK(std::ranges::count(numbers, 77) == 1);
  CHECK(numbers.back() == 200);
  for (size_t other = 0; other < same.steps.size(); ++other)
    CHECK(capture.usage.steps[other].watched.empty() == (other != step));
}

}  // namespace
}  // namespace leapp::recover
