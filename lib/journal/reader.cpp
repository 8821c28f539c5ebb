#include "journal/reader.h"

#include <algorithm>
#include <unordered_map>

#include "base/overloaded.h"
#include "base/text.h"
#include "journal/layout.h"
#include "program/check.h"

namespace leapp::journal {
namespace {

void require(bool holds, std::string_view cause) {
  if (holds) return;
  throw Error{{.summary = "cannot read the journal",
               .cause = std::string{cause},
               .remedy = "record it again with this build's `leapp trace --save-journal`"}};
}

void require_at_most(uint64_t count, uint64_t limit, std::string_view what) {
  if (count <= limit) return;
  throw Error{{.summary = "the recording is beyond leapp's limits",
               .cause = formatted("it has more than {} {}", limit, what),
               .remedy = "trace the program again, within the limits in docs/formats.md"}};
}

/// What later records may have in common with earlier ones. Texts and sites go by their bytes in the file.
struct Known {
  std::map<Digest, Blob> blobs{{Blob{}.digest(), Blob{}}};
  std::unordered_map<std::string_view, SharedText> texts;
  std::unordered_map<std::string_view, Shared<Site>> sites;
};

class Decoder {
 public:
  Decoder(ByteSpan bytes, uint32_t version, Known& known) : bytes_(bytes), version_(version), known_(known) {}

  template <typename... Values>
  void each(Values&&... values) {
    (get(values), ...);
  }

  template <size_t Index = 0, typename... Kinds>
  void get_alternative(std::variant<Kinds...>& choice, size_t index) {
    require(index < sizeof...(Kinds), "it holds a record of an unknown kind");
    if (index == Index) {
      get(choice.template emplace<Index>());
    } else if constexpr (Index + 1 < sizeof...(Kinds)) {
      get_alternative<Index + 1>(choice, index);
    }
  }

  ByteSpan rest() const { return bytes_; }

 private:
  ByteSpan take(uint64_t size) {
    require(size <= bytes_.size(), "a record is shorter than its contents");
    return std::exchange(bytes_, bytes_.subspan(size)).first(size);
  }

  template <typename Value>
  Value next() {
    Value value{};
    get(value);
    return value;
  }

  template <typename Value>
  void get(Value& value) {
    if constexpr (std::is_scalar_v<Value>) {
      value = load<Value>(take(sizeof(Value)), 0);
    } else {
      members(*this, value);
    }
  }

  void get(bool& flag) { flag = next<uint8_t>() != 0; }

  void get(std::string& text) { text = text_of(take(next<uint64_t>())); }

  void get(Bytes& bytes) {
    const ByteSpan taken = take(next<uint64_t>());
    bytes.assign(taken.begin(), taken.end());
  }

  void get(Blob& blob) {
    const auto found = known_.blobs.find(next<Digest>());
    require(found != known_.blobs.end(), "a record names bytes that it does not hold");
    blob = found->second;
  }

  template <typename Item>
  void get(std::vector<Item>& items) {
    auto count = next<uint64_t>();
    items.reserve(std::min<uint64_t>(count, bytes_.size() / 16));  // a damaged count must not take all memory
    for (; count > 0; --count) get(items.emplace_back());
  }

  template <typename Item>
  void get(std::optional<Item>& item) {
    if (next<bool>()) get(item.emplace());
  }

  template <typename... Kinds>
  void get(std::variant<Kinds...>& choice) {
    get_alternative(choice, next<uint8_t>());
  }

  template <typename Value>
  void get(Shared<Value>& shared) {
    shared = next<Value>();
  }

  void get(SharedText& text) { text = next_of<std::string>(known_.texts); }
  void get(Shared<Site>& site) { site = next_of<Site>(known_.sites); }

  template <typename Value, typename Holder>
  Holder next_of(std::unordered_map<std::string_view, Holder>& known) {
    const ByteSpan start = bytes_;
    Value value = next<Value>();
    return known.try_emplace(text_of(start.first(start.size() - bytes_.size())), std::move(value))
        .first->second;
  }

  template <typename Member>
  void get(Since<Member>& later) {
    if (version_ >= later.version) get(later.member);
  }

  ByteSpan bytes_;
  uint32_t version_;
  Known& known_;
};

WatchedCall decode_watched_call(ByteSpan record, uint32_t version) {
  Known known;
  WatchedCall call;
  Decoder{record, version, known}.each(call);
  for (uint32_t position = 0; position < call.steps.size(); ++position)
    call.steps[position].position = position;
  return call;
}

/// Adds events to a journal once it has checked them against what came before.
class Collector {
 public:
  uint32_t format = 0;
  Journal journal;

  /// `record` is what the event was decoded from.
  void add(Event event, const SharedBytes& record) {
    std::visit(
        Overloaded{
            [&](Start& start) { journal.start = std::move(start); },
            [&](Allocation& allocation) { define(allocation); },
            [&](Shared<ModuleSeen>& seen) { define(*seen); },
            [&](KernelSeen& seen) { define(seen); },
            [&](BufferName& name) { journal.names[name.allocation] = name; },
            [&](IntermediateContents& version) { define(version); },
            [&](Shared<WatchedCall>& call) { define(*call, record); },
            [&](WatchedValues& values) { define(values); },
            [&](ArgumentNames& named) { journal.argument_names[named.symbol] = std::move(named.names); },
            [&](Attributes& given) {
              if (given.region.empty())
                journal.script_configs = std::move(given.json);
              else
                journal.port_attributes.push_back(std::move(given));
            },
            [&](WatchCount& count) { watch_of(count.region).count = count; },
            [&](WatchFailure& failure) { journal.watch_failure = std::move(failure.cause); },
            [&](TextureMade&) { journal.may_have_textures = true; },
            [](Retired&) {},
            [&](Failure& failure) { define(failure); },
            [&](Complete&) { journal.complete = true; },
            [&](auto& other) {
              check(other);
              journal.events.emplace_back(std::move(other));
            },
        },
        event);
  }

 private:
  static constexpr uint64_t kAddressLimit = uint64_t{1} << 57;

  void define(const Allocation& allocation) {
    require(allocation.size_bytes <= kMaxTensorBytes && allocation.address < kAddressLimit &&
                allocation.kind <= MemoryKind::kShared,
            "an allocation is out of range");
    require(journal.allocations.emplace(allocation.id, allocation).second, "an allocation is listed twice");
  }

  void define(const ModuleSeen& seen) {
    for (const Variable& variable : seen.variables) size_of(variable.allocation);
    require_at_most(journal.modules.size() + 1, kMaxModules, "modules");
    require_at_most(seen.module.cubin.size(), kMaxCubinBytes, "bytes in a cubin");
    require_at_most(seen.module.ptx.size(), kMaxCubinBytes, "bytes of PTX");
    journal.modules.add(seen.module);
    journal.variables.add(seen.variables);
  }

  void define(KernelSeen& seen) {
    require(journal.modules.contains(seen.module), "a kernel names an unknown module");
    for (const ByteRange& range : seen.parameters) {
      require(fits(range.offset, range.size_bytes, kMaxParameterBytes), "a parameter is out of range");
    }
    require_at_most(journal.kernels.size() + 1, kMaxKernels, "kernels");
    journal.kernels.add({seen.module, std::move(seen.symbol), std::move(seen.parameters)});
  }

  void define(IntermediateContents& version) {
    check(version.contents);
    journal.intermediate_contents.emplace(version.digest, std::move(version.contents));
  }

  void define(const WatchedCall& call, const SharedBytes& record) {
    check(call.before);
    check(call.steps);
    check(call.setup);
    const auto [latest, is_first] = latest_watched_.try_emplace({call.region, call.kept}, call.number);
    require(is_first || std::exchange(latest->second, call.number) < call.number,
            "its watched calls are out of order");
    RegionWatch& watch = watch_of(call.region);
    if (call.kept) return watch.around_kept_calls.push_back(call);
    watch.calls.emplace_back(
        [record, version = format] { return decode_watched_call(record.bytes, version); });
  }

  void define(WatchedValues& values) {
    for (const GeneratorMarker& generator : values.generators) check(generator);
    watch_of(values.region).values[values.number] = std::move(values);
  }

  void check(const GeneratorMarker& generator) {
    const size_t words = generator.before.size();
    require((words == 1 || words == 2) && generator.after.size() == words, "a generator has an unknown form");
    journal.has_generators = true;
  }

  RegionWatch& watch_of(const std::string& region) {
    calls_of(region);
    return journal.watches[region];
  }

  void define(Failure& failure) {
    // It becomes leapp's own exit code.
    const ExitCode code = failure.problem.code;
    require(code > ExitCode::kSuccess && code <= ExitCode::kProgramFailed, "a failure has an unknown code");
    journal.failure = std::move(failure.problem);
  }

  /// How many calls of the region have ended so far.
  size_t& calls_of(const std::string& region) {
    size_t& calls = calls_[region];
    require_at_most(calls_.size(), kMaxRegions, "regions");
    return calls;
  }

  uint64_t size_of(AllocationId id) const {
    const auto found = journal.allocations.find(id);
    require(found != journal.allocations.end(), "a record names an unknown allocation");
    return found->second.size_bytes;
  }

  void check(AllocationId id) const { size_of(id); }

  template <typename Item>
  void check(const std::vector<Item>& items) const {
    for (const Item& item : items) check(item);
  }

  static void check(const Pattern& pattern) {
    require(pattern.loops.size() <= kMaxRank && pattern.run_bytes <= kMaxTensorBytes,
            "a copy is out of range");
    uint64_t size = std::max<uint64_t>(pattern.run_bytes, 1);
    for (const Loop& loop : pattern.loops) {
      require(loop.count > 0 && loop.count <= kMaxTensorBytes / size, "a copy is out of range");
      size *= loop.count;
      const auto limit = static_cast<int64_t>(2 * kMaxTensorBytes / loop.count);
      for (const int64_t stride : {loop.source_stride_bytes, loop.target_stride_bytes}) {
        require(stride >= -limit && stride <= limit, "a stride is out of range");
      }
    }
  }

  void check(const Place& place, Extent extent) const {
    require(place.address < kAddressLimit, "an address is out of range");
    if (!place.allocation) return;
    const uint64_t size = size_of(*place.allocation);
    const uint64_t first = place.address + extent.begin - journal.allocations.at(*place.allocation).address;
    require(fits(first, extent.size(), size), "a copy or a port leaves its allocation");
  }

  void check(const Contents& contents) const {
    require(contents.bytes.empty() || contents.bytes.size() == size_of(contents.allocation),
            "an allocation's bytes are not of its size");
    check(contents.allocation);
    check(contents.targets);
  }

  void check(const Change& change) const {
    check(change.allocation);
    check(change.targets);
  }

  void check(const LaunchWork& launch) const {
    require(journal.kernels.contains(launch.kernel), "a launch names an unknown kernel");
    require_at_most(launch.parameters.size(), kMaxParameterBytes, "bytes of parameters in a launch");
    for (const ByteRange& range : journal.kernels[launch.kernel].parameters) {
      require(fits(range.offset, range.size_bytes, launch.parameters.size()), "a launch lacks a parameter");
    }
  }

  void check(const CopyWork& copy) const {
    check(copy.pattern);
    check(copy.source, copy.pattern.source_extent());
    check(copy.target, copy.pattern.target_extent());
    require(copy.source.allocation || copy.target.allocation, "a copy does not touch the device");
    const bool on_device = copy.source.allocation && copy.target.allocation;
    require(copy.payload.size() == (on_device ? 0 : copy.pattern.size_bytes()), "a copy lacks its bytes");
  }

  void check(const FillWork& work) const {
    require(work.target.allocation && work.fill.element_bytes <= 4 && work.fill.columns <= kMaxTensorBytes,
            "a fill is out of range");
    const Pattern pattern = pattern_of(work.fill);
    check(pattern);
    check(work.target, pattern.target_extent());
  }

  static void check(const DecisionWork& decision) {
    const size_t most_sides = decision.kind == DecisionKind::kWhile ? 1
                              : decision.kind == DecisionKind::kIf  ? 2
                                                                    : SIZE_MAX;
    require(decision.kind <= DecisionKind::kSwitch && decision.sides >= 1 && decision.sides <= most_sides,
            "a conditional node is out of range");
    require_at_most(decision.sides, kMaxSides, "bodies in a conditional node");
  }

  static void check(const ControlMarker& marker) {
    require(marker.kind <= ControlKind::kEndIf, "a marker has an unknown kind");
  }

  void check(const Work& work) const {
    std::visit([this](const auto& action) { this->check(action); }, work.action);
    check(work.reached);
  }

  void check(const Submission& submission) const {
    check(submission.work);
    std::vector<uint32_t> sides;  // of each decision around the present work
    for (const Work& work : submission.work) {
      require(work.nesting.depth <= sides.size(), "work is in no conditional node's body");
      sides.resize(work.nesting.depth);
      require(work.nesting.side < (sides.empty() ? 1 : sides.back()),
              "work is in no conditional node's body");
      if (const auto* decision = std::get_if<DecisionWork>(&work.action)) sides.push_back(decision->sides);
    }
    check(submission.changes);
  }

  void check(const PortMarker& marker) const {
    require(marker.role <= MarkerRole::kNextState && dtype_of_code(static_cast<int>(marker.type.dtype)) &&
                marker.type.is_valid(),
            "a port has an unknown role or type");
    check(marker.gather);
    check(marker.place, marker.gather.source_extent());
    check(marker.reached);
    const uint64_t size = marker.type.size_bytes();
    require(marker.value.size() == size && marker.gather.size_bytes() == size,
            "a port's value is not of its size");
  }

  void check(const CallBegin& begin) {
    require(begin.boundary <= Boundary::kLaunch, "a call has an unknown boundary");
    calls_of(begin.region);
  }

  void check(const Readback& readback) const { check(readback.allocation); }

  static void check(const WatchedPointer& pointer) {
    constexpr auto kLimit = static_cast<int64_t>(kAddressLimit);
    require(pointer.offset_bytes > -kLimit && pointer.offset_bytes < kLimit, "an address is out of range");
  }

  void check(const WatchedStep& step) const {
    require(step.kind <= WatchedKind::kControl && step.dense_bytes < kAddressLimit &&
                step.control.has_value() == (step.kind == WatchedKind::kControl),
            "a watched step has an unknown kind or size");
    if (step.control) check(*step.control);
    require(step.kind != WatchedKind::kLaunch || journal.kernels.contains(step.kernel),
            "a launch names an unknown kernel");
    check(step.stored);
    check(step.places);
    for (const WatchedPointer& pointer : step.stored)
      require(fits(pointer.at, sizeof(uint64_t), step.bytes.size()), "a pointer lies outside its bytes");
  }

  void check(const CallEnd& end) {
    require_at_most(++calls_of(end.region), kMaxCases, "calls of a region");
    check(end.left);
  }

  // These refer to nothing.
  void check(const Ordering&) const {}
  void check(const Unmodelled&) const {}
  void check(const CallDrop&) const {}
  void check(const RegionLead&) const {}
  void check(const OmittedWork&) const {}

  std::map<std::string, size_t> calls_;
  std::map<std::pair<std::string, bool>, uint64_t> latest_watched_;  ///< by region and WatchedCall::kept
};

/// Calls `visit` with the tag and the body of each whole record.
template <typename Visit>
void for_each_record(ByteSpan file, Visit visit) {
  for (size_t at = kHeaderBytes; fits(at, kRecordHeaderBytes, file.size());) {
    const auto tag = load<uint8_t>(file, at);
    const auto size = load<uint64_t>(file, at + 1);
    at += kRecordHeaderBytes;
    if (!fits(at, size, file.size())) break;
    visit(tag, file.subspan(at, size));
    at += size;
  }
}

}  // namespace

Journal read_journal(const SharedBytes& file) {
  static_assert(kHeaderBytes == kMagic.size() + sizeof(kVersion));
  require(file.bytes.size() >= kHeaderBytes && text_of(file.bytes).starts_with(kMagic),
          "it is not a leapp journal");
  const auto version = load<uint32_t>(file.bytes, kMagic.size());
  require(version >= 1 && version <= kVersion,
          formatted("it has format {}, and this build reads up to {}", version, kVersion));

  Known known;
  Collector collector;
  collector.format = version;
  collector.journal.may_have_textures = version < 7;
  // Growing the list would hold it twice, and it can take hundreds of megabytes.
  constexpr size_t kMostReserved = size_t{1} << 21;
  size_t records = 0;
  for_each_record(file.bytes, [&](uint8_t tag, ByteSpan) { records += tag != kBlobTag ? 1 : 0; });
  collector.journal.events.reserve(std::min(records, kMostReserved));
  for_each_record(file.bytes, [&](uint8_t tag, ByteSpan bytes) {
    Decoder body{bytes, version, known};
    if (tag == kBlobTag) {
      Digest digest;
      body.each(digest);
      known.blobs.emplace(digest, Blob::view_of(body.rest(), file.owner, digest));
    } else {
      Event event;
      body.get_alternative(event, tag);
      collector.add(std::move(event), {bytes, file.owner});
    }
  });
  return std::move(collector.journal);
}

}  // namespace leapp::journal
