// Seeded random journals are written, read and compared.

#include <doctest/doctest.h>
#include <unistd.h>

#include <random>

#include "journal/reader.h"
#include "journal/writer.h"

namespace leapp::journal {
namespace {

constexpr uint64_t kAllocations = 4;
constexpr uint64_t kAllocationBytes = 64;

/// Makes events that are consistent with each other, in the order in which `events_of` gives them back.
class Inventor {
 public:
  explicit Inventor(uint64_t seed) : random_(seed) {}

  std::vector<Event> journal() {
    std::vector<Event> events{Start{{number(), number(), text()}, flag()}};
    for (uint64_t id = 0; id < kAllocations; ++id)
      events.emplace_back(Allocation{AllocationId{id}, address_of(AllocationId{id}), kAllocationBytes,
                                     MemoryKind(number(7))});
    events.emplace_back(ModuleSeen{{blob(number(99)), text(), flag()}, {{text(), allocation()}}});
    events.emplace_back(KernelSeen{{}, text(), {{number(8), number(8)}}});
    events.emplace_back(BufferName{allocation(), text(), TensorType{Dtype::kFloat32, {16}}});
    for (uint32_t left = number(30); left > 0; --left) events.push_back(event());
    if (flag()) events.emplace_back(Failure{{ExitCode::kRefused, text(), text(), text()}});
    if (flag()) events.emplace_back(Complete{});
    return events;
  }

 private:
  static uint64_t address_of(AllocationId id) { return 4096 * (static_cast<uint64_t>(id) + 1); }

  uint32_t number(uint32_t below = UINT32_MAX) { return random_() % below; }
  bool flag() { return number(2) == 1; }
  AllocationId allocation() { return AllocationId{number(kAllocations)}; }
  std::vector<AllocationId> allocations() { return {number(3), allocation()}; }
  std::string text() { return std::string{text_of(bytes(number(12)))}; }
  Blob blob(size_t size) { return Blob{flag() ? bytes(size) : Bytes(size)}; }
  Dim3 dim3() { return {number(), number(), number()}; }
  Site site() { return {text(), text(), {random_(), random_()}}; }
  Contents contents() { return {allocation(), blob(flag() ? kAllocationBytes : 0), allocations()}; }

  Bytes bytes(size_t size) {
    Bytes result(size);
    for (std::byte& byte : result) byte = static_cast<std::byte>(random_());
    return result;
  }

  Place place() {
    const AllocationId id = allocation();
    return {address_of(id) + number(8), id};
  }

  Work work() {
    const Pattern pattern{4, {{2, 4 + number(8), 4 + number(8)}}};
    const LaunchShape shape{dim3(), dim3(), number(), dim3(), dim3(), number(), -1, flag()};
    const std::array<decltype(Work::action), 4> actions{
        LaunchWork{{}, shape, bytes(16 + number(16))}, CopyWork{place(), place(), pattern},
        CopyWork{{number()}, place(), pattern, blob(8)}, FillWork{place(), {{}, number(), 2, 3, 2, 8}}};
    return {actions.at(number(4)), text(), allocations()};
  }

  Event event() {
    switch (number(9)) {
      case 0: return contents();
      case 1: return Ordering{random_(), random_()};
      case 2: return Unmodelled{random_(), text(), site()};
      case 3: return CallBegin{text(), random_(), random_(), allocation(), flag()};
      case 4:
        return PortMarker{text(),  MarkerRole(number(4)), text(),  {Dtype::kInt16, {2, 2}},
                          place(), {4, {{2, 8, 4}}},      blob(8), allocations()};
      case 5: return CallEnd{text(), {contents(), contents()}};
      case 6: return CallDrop{text()};
      case 7: return RegionLead{text(), text(), number()};
      default:
        return Submission{
            random_(), random_(), flag(),           text(),
            flag(),    site(),    {work(), work()}, {{allocation(), {random_(), random_()}, allocations()}}};
    }
  }

  std::mt19937_64 random_;
};

SharedBytes written(const std::vector<Event>& events) {
  const Descriptor file = nameless_file();
  Writer writer{Descriptor{dup(file.get())}};
  for (const Event& event : events) writer.write(event);
  return map_descriptor(file.get(), "the journal");
}

std::vector<Event> events_of(const Journal& journal) {
  std::vector<Event> events{journal.start};
  for (const auto& [id, allocation] : journal.allocations) events.emplace_back(allocation);
  for (const ModuleId id : journal.modules.ids())
    events.emplace_back(ModuleSeen{journal.modules[id], journal.variables[id]});
  for (const Kernel& kernel : journal.kernels)
    events.emplace_back(KernelSeen{kernel.module, kernel.symbol, kernel.parameters});
  for (const auto& [id, name] : journal.names) events.emplace_back(name);
  events.insert(events.end(), journal.events.begin(), journal.events.end());
  if (journal.failure) events.emplace_back(Failure{*journal.failure});
  if (journal.complete) events.emplace_back(Complete{});
  return events;
}

/// Writing it again would not show a member that the layout leaves out.
void check_same(const Submission& one, const Submission& other) {
  const auto plain = [](const Submission& each) {
    const Change& change = each.changes.at(0);
    const Work& work = each.work.at(0);
    return std::tie(each.thread, each.stream, each.blocking, each.label, each.logging, each.site->source_line,
                    each.site->frames, change.allocation, change.digest, change.targets, work.signature,
                    work.reached);
  };
  CHECK((plain(one) == plain(other)));
  if (const auto* launch = std::get_if<LaunchWork>(&one.work[0].action)) {
    CHECK(launch->shape == std::get<LaunchWork>(other.work[0].action).shape);
    CHECK(launch->parameters == std::get<LaunchWork>(other.work[0].action).parameters);
  } else if (const auto* copy = std::get_if<CopyWork>(&one.work[0].action)) {
    CHECK(copy->pattern == std::get<CopyWork>(other.work[0].action).pattern);
    CHECK(copy->payload.bytes() == std::get<CopyWork>(other.work[0].action).payload.bytes());
  } else {
    CHECK(std::get<FillWork>(one.work[0].action).fill == std::get<FillWork>(other.work[0].action).fill);
  }
}

TEST_CASE("a random journal is read as it was written") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const std::vector<Event> events = Inventor{seed}.journal();
    const SharedBytes file = written(events);
    const std::vector<Event> read = events_of(read_journal(file));
    REQUIRE(read.size() == events.size());
    CHECK(digest_of(written(read).bytes) == digest_of(file.bytes));
    for (size_t i = 0; i < events.size(); ++i) {
      if (const auto* submission = std::get_if<Submission>(&events[i]))
        check_same(*submission, std::get<Submission>(read[i]));
    }
  }
}

TEST_CASE("a journal that is cut anywhere gives its whole records") {
  const std::vector<Event> events = Inventor{1}.journal();
  const SharedBytes file = written(events);
  for (size_t count = 1; count < events.size(); ++count) {
    const size_t end =
        written({events.begin(), events.begin() + static_cast<ptrdiff_t>(count) + 1}).bytes.size();
    CHECK(events_of(read_journal({file.bytes.first(end - 1), file.owner})).size() == count);
    CHECK(events_of(read_journal({file.bytes.first(end), file.owner})).size() == count + 1);
  }
}

}  // namespace
}  // namespace leapp::journal
