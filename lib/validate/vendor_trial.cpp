#include "validate/vendor_trial.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/log.h"
#include "passes/unused.h"
#include "passes/vendor.h"
#include "program/traversal.h"
#include "tensor/filler.h"
#include "validate/experiment.h"
#include "validate/far_inputs.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

constexpr size_t kMostTracedCalls = 3;

using Parts = std::map<BufferId, std::vector<BufferPart>>;

/// What the child process writes down for its parent.
struct Finding {
  enum class Kind : uint64_t { kSeparable, kOnlyRead };

  Kind kind{};
  uint64_t subject = 0;  ///< the id of a buffer, or the number of a launch
  uint64_t at = 0;
};

bool enters(const Launch& launch, const BufferPart& part) {
  return std::ranges::any_of(launch.relocations,
                             [&](const Relocation& each) { return part.holds(each.target); });
}

class VendorTrial {
 public:
  VendorTrial(const Program& program, const Parts& parts, int device)
      : program_(program),
        parts_(parts),
        session_(std::make_shared<const Model>(program, LoadOptions{.device = device})) {}

  /// Scratch starts each call with other bytes, so that a launch which writes the same result again shows.
  void run_call(const Case& inputs, const Case& traced) {
    dirt_ ^= 1;
    computed_.clear();
    for (const auto& [id, parts] : parts_) session_.clear_buffer(id, session_.stream(), dirt_);
    load_state(session_, traced);
    run_stepwise(session_, inputs, [&](const Operation& operation) { return issue(operation), true; });
  }

  std::vector<Finding> findings() {
    std::vector<Finding> found;
    for (const Operation* operation : all_operations(program_.regions.front().call)) {
      if (vendor_launch(program_, *operation) == nullptr || tried_.contains(operation->number)) continue;
      for (const BufferId id : buffers_named(*operation)) {
        if (parts_.contains(id) && parts_.at(id).size() > 1) entangled_.insert(id);
      }
    }
    for (const auto& [id, parts] : parts_) {
      if (parts.size() > 1 && !entangled_.contains(id))
        found.push_back({Finding::Kind::kSeparable, index_of(id)});
    }
    for (const Operation* operation : all_operations(program_.regions.front().call)) {
      // A launch that changed nothing may be one that only other values would make write.
      if (!writers_.contains(operation->number)) continue;
      for (const BufferPart& part : parts_of(*operation)) {
        if (!is_only_read(operation->number, part)) continue;
        for (const auto& [at, target] : vendor_launch(program_, *operation)->relocations) {
          if (part.holds(target)) found.push_back({Finding::Kind::kOnlyRead, operation->number, at});
        }
      }
    }
    return found;
  }

 private:
  std::vector<BufferPart> parts_of(const Operation& operation) const {
    std::vector<BufferPart> parts;
    for (const BufferId id : operation.writes) {
      if (parts_.contains(id)) std::ranges::copy(parts_.at(id), std::back_inserter(parts));
    }
    return parts;
  }

  bool is_only_read(uint32_t launch, const BufferPart& part) const {
    return !entangled_.contains(part.buffer) && !not_only_read_.contains({launch, part});
  }

  /// A lock is set and cleared again, which no comparison shows. So only a part that the call has computed
  /// from other buffers can count as only read, and not one that it has merely cleared.
  void note_written(const Operation& operation, const BufferPart& part) {
    if (buffers_named(operation).size() > 1) {
      computed_.insert(part);
    } else {
      computed_.erase(part);
    }
  }

  void issue(const Operation& operation) {
    const Launch* launch = vendor_launch(program_, operation);
    std::vector<BufferPart> parts = parts_of(operation);
    if (launch == nullptr || parts.empty()) {
      const std::optional<BufferPart> set = range_set(operation.action);
      for (const BufferPart& part : parts) {
        if (!set || (set->begin < part.end && part.begin < set->end)) note_written(operation, part);
      }
      return session_.issue(operation, session_.stream());
    }
    tried_.insert(operation.number);
    std::vector<BufferPart> foreign;
    for (const BufferPart& part : parts) {
      if (!computed_.contains(part)) not_only_read_.insert({operation.number, part});
      if (!enters(*launch, part)) foreign.push_back(part);
    }
    for (const BufferId id : operation.writes) {
      if (!parts_.contains(id)) parts.push_back({id, 0, session_.model().region().buffers[id].size_bytes});
    }
    before_.take_parts(parts);
    session_.issue(operation, session_.stream());
    for (const BufferPart& part : before_.changed_parts()) {
      writers_.insert(operation.number);
      not_only_read_.insert({operation.number, part});
      note_written(operation, part);
      if (std::ranges::count(foreign, part) != 0) entangled_.insert(part.buffer);
    }
    if (!foreign.empty()) try_without(operation, parts, foreign);
  }

  /// Runs the launch again with other bytes in the parts that it has no pointer into.
  void try_without(const Operation& operation, const std::vector<BufferPart>& parts,
                   const std::vector<BufferPart>& foreign) {
    constexpr uint8_t kOtherDirt = 0x41;
    after_.take_parts(parts);
    before_.restore();
    for (const BufferPart& part : foreign) {
      check(driver().cuMemsetD8Async(session_.address_of_buffer(part.buffer) + part.begin, kOtherDirt,
                                     part.end - part.begin, session_.stream()),
            "try a vendor's kernel");
    }
    before_.take_parts(foreign);
    session_.issue(operation, session_.stream());
    const auto is_foreign = [&](const BufferPart& part) { return std::ranges::count(foreign, part) != 0; };
    if (!before_.changed_parts().empty() || !std::ranges::all_of(after_.changed_parts(), is_foreign)) {
      for (const BufferPart& part : foreign) entangled_.insert(part.buffer);
    }
    after_.restore();
  }

  const Program& program_;
  const Parts& parts_;
  Session session_;
  CurrentContext current_{session_.model().context()};
  Snapshot before_{session_};
  Snapshot after_{session_};
  uint8_t dirt_ = kSmallNumberByte;
  std::set<BufferPart> computed_;
  std::set<BufferId> entangled_;  ///< some launch may use a part of these that it has no pointer into
  std::set<uint32_t> tried_;
  std::set<uint32_t> writers_;
  std::set<std::pair<uint32_t, BufferPart>> not_only_read_;
};

}  // namespace

void try_vendor_launches(Program& program, RegionId id, const ProofOptions& options) {
  Region& region = program.regions[id];
  const Parts parts = find_vendor_parts(program, region);
  if (parts.empty()) return;
  const RegionView alone{program, id};
  const Descriptor file = nameless_file();
  const auto work = [&] {
    VendorTrial trial{alone, parts, options.device};
    HangAlarm alarm;
    alarm.restart();  // even the traced inputs meet made-up bytes in scratch
    for (const Case& traced : std::span{region.cases}.last(std::min(region.cases.size(), kMostTracedCalls)))
      trial.run_call(traced, traced);
    for (const InputSet& set : far_inputs(region)) {
      alarm.restart();
      trial.run_call(set.calls.back(), region.cases.back());
    }
    const std::vector<Finding> findings = trial.findings();
    write_all(file.get(), std::as_bytes(std::span{findings}), "a temporary file");
  };
  if (const std::optional<Interruption> failure = run_experiment(alone, work, options))
    return log(LogLevel::kDebug, "the trial of vendor kernels was interrupted: " + failure->reason);
  std::map<uint64_t, Operation*> by_number;
  for (Operation* operation : all_operations(region.call)) by_number[operation->number] = operation;
  const SharedBytes written = map_descriptor(file.get(), "a temporary file");
  for (size_t position = 0; position < written.bytes.size(); position += sizeof(Finding)) {
    const auto [kind, subject, at] = load<Finding>(written.bytes, position);
    if (kind == Finding::Kind::kSeparable) {
      region.buffers[static_cast<BufferId>(subject)].separable = true;
    } else {
      std::get<Launch>(by_number.at(subject)->action).only_read.push_back(at);
    }
  }
}

}  // namespace leapp
