// Journals that no recorder writes: beyond the limits, or with calls that disagree with each other.
#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>

#include "journal/writer.h"
#include "program/check.h"
#include "recover/recover.h"
#include "support/problem.h"

namespace leapp::journal {
namespace {

Journal nbody() { return read_journal(map_file(LEAPP_SOURCE_DIR "/tests/recover/nbody.journal")); }

template <typename Kind>
std::vector<Kind*> events_of(Journal& journal) {
  std::vector<Kind*> found;
  for (Event& event : journal.events) {
    if (auto* one = std::get_if<Kind>(&event)) found.push_back(one);
  }
  return found;
}

Journal read_back(const std::vector<Event>& events) {
  const Descriptor file = nameless_file();
  Writer writer{Descriptor{dup(file.get())}};
  for (const Event& event : events) writer.write(event);
  lseek(file.get(), 0, SEEK_SET);
  return read_journal(map_descriptor(file.get(), "the journal"));
}

AllocationId allocation_named(const Journal& journal, const std::string& name) {
  const auto found =
      std::ranges::find_if(journal.names, [&](const auto& entry) { return entry.second.name == name; });
  REQUIRE(found != journal.names.end());
  return found->first;
}

TEST_CASE("a journal is refused at the first record beyond a limit") {
  std::vector<Event> events;
  std::string words;
  SUBCASE("regions") {
    for (size_t i = 0; i <= kMaxRegions; ++i) events.emplace_back(CallBegin{std::to_string(i)});
    words = "more than 1024 regions";
  }
  SUBCASE("modules") {
    events.assign(kMaxModules + 1, ModuleSeen{});
    words = "more than 65536 modules";
  }
  SUBCASE("calls") {
    events.assign(kMaxCases + 1, CallEnd{"step"});
    words = "more than 100000 calls";
  }
  SUBCASE("parameters") {
    const Work launch{LaunchWork{.parameters = Bytes(kMaxParameterBytes + 1)}};
    events = {ModuleSeen{}, KernelSeen{}, Submission{.work = {launch}}};
    words = "more than 32768 bytes of parameters";
  }
  check_fails(ExitCode::kBadInput, words, [&] { read_back(events); });
  events.pop_back();
  CHECK_NOTHROW(read_back(events));
}

TEST_CASE("a recorded failure cannot make leapp exit with success") {
  for (const int code : {0, 256, -1}) {
    check_fails(ExitCode::kBadInput, "unknown code",
                [&] { read_back({Failure{{static_cast<ExitCode>(code)}}}); });
  }
  CHECK(read_back({Failure{{ExitCode::kRefused}}}).failure->code == ExitCode::kRefused);
}

TEST_CASE("work of another form does not repeat a launch, whatever its signature says") {
  Journal journal = nbody();
  const Allocation mass = journal.allocations.at(allocation_named(journal, "mass"));
  Work& work = events_of<Submission>(journal).back()->work.back();
  REQUIRE(std::holds_alternative<LaunchWork>(work.action));
  SUBCASE("more parameters") { std::get<LaunchWork>(work.action).parameters.resize(4096); }
  SUBCASE("a fill") { work.action = FillWork{{mass.address, mass.id}, {.columns = 4}}; }
  SUBCASE("a copy") { work.action = CopyWork{{mass.address, mass.id}, {mass.address + 4, mass.id}, {4}}; }
  check_fails(ExitCode::kRefused, "operations differ", [&] { recover::recover_program(journal); });
}

TEST_CASE("a call must repeat the last one, and not only the next") {
  const auto fill = [](const std::string& signature, uint64_t stream) {
    return Submission{.stream = stream,
                      .work = {{FillWork{{4096, AllocationId{}}, {.columns = 4}}, signature}}};
  };
  std::vector<Event> events{Allocation{.address = 4096, .size_bytes = 16}};
  for (const auto& [first, second] :
       {std::pair{fill("a", 2), fill("b", 2)}, std::pair{fill("a", 2), fill("b", 3)},
        std::pair{fill("b", 3), fill("a", 2)}}) {
    events.insert(events.end(), {CallBegin{"step", events.size()}, first, second, CallEnd{"step"}});
  }
  check_fails(ExitCode::kRefused, "operations differ", [&] { recover::recover_program(read_back(events)); });
}

TEST_CASE("a buffer whose first contents are missing starts as the last call found it") {
  Journal journal = nbody();
  journal.start.pools_on = true;
  const AllocationId mass = allocation_named(journal, "mass");
  const auto is_mass = [&](const Event& event) {
    return std::holds_alternative<Contents>(event) && std::get<Contents>(event).allocation == mass;
  };
  journal.events.erase(std::ranges::find_if(journal.events, is_mass));
  Blob& last =
      std::get<Contents>(*std::find_if(journal.events.rbegin(), journal.events.rend(), is_mass)).bytes;
  last = Blob{Bytes(last.size(), std::byte{1})};
  const Region region = recover::recover_program(journal).program.regions.front();
  CHECK(std::ranges::find(region.buffers, "mass", &Buffer::name)->initial == last);
}

TEST_CASE("an empty download is not taken to fill an empty port on the host") {
  std::vector<Event> events{Allocation{.address = 4096, .size_bytes = 16}};
  for (uint64_t call = 1; call <= 2; ++call) {
    events.emplace_back(CallBegin{"step", call});
    events.emplace_back(Submission{.work = {{CopyWork{{4096, AllocationId{}}, {8192}}}}});
    events.emplace_back(PortMarker{"step", MarkerRole::kOutput, "y", {Dtype::kFloat32, {0}}});
    events.emplace_back(CallEnd{"step"});
  }
  check_fails(ExitCode::kRefused, "the same inputs", [&] { recover::recover_program(read_back(events)); });
}

}  // namespace
}  // namespace leapp::journal
