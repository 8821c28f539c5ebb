#include "validate/launch_proof.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "program/actions.h"
#include "validate/experiment.h"
#include "validate/preforked_process.h"
#include "validate/snapshot.h"

namespace leapp {
namespace {

/// A kernel without atomic operations may still let the last of several threads decide a value.
constexpr int kRepeats = 16;

class LaunchProver {
 public:
  LaunchProver(const Program& program, int device, LaunchProof& proof)
      : session_(std::make_shared<const Model>(program, LoadOptions{.device = device})),
        region_(program.regions.front()),
        proof_(proof),
        statuses_(region_.buffers.size()) {
    for (const BufferId id : region_.buffers.ids()) by_number_[region_.buffers[id].number] = id;
  }

  void run(const EagerCall& call) {
    const Case& recorded = region_.cases.at(call.case_index);
    std::set<BufferId> filled;
    for (const Port& port : region_.ports) {
      if (!port.pruned && port.role != PortRole::kOutput) filled.insert(port.buffer);
    }
    load_state(session_, recorded);
    for (const BufferId id : region_.buffers.ids()) {
      const Buffer& buffer = region_.buffers[id];
      if (buffer.kind == BufferKind::kConstant) continue;
      statuses_[id] = {};
      const auto start = call.start.find(buffer.number);
      if (start != call.start.end() && !filled.contains(id)) substitute(id, start->second);
    }
    std::map<uint32_t, size_t> done;
    run_stepwise(session_, recorded, [&](const Operation& operation) {
      const auto runs = call.runs.find(operation.number);
      const size_t index = done[operation.number]++;
      const bool seen = !operation.origin.eager.empty() && runs != call.runs.end();
      if (seen && index < runs->second.size()) return check(operation, runs->second[index], recorded.call);
      if (kernel_of(operation) != nullptr) ++(seen ? proof_.unchecked : proof_.in_graphs);
      const bool loose =
          kernel_of(operation) != nullptr ||
          std::ranges::any_of(operation.reads, [&](BufferId id) { return statuses_[id].loose; });
      issue(operation);
      for (const BufferId id : operation.writes) statuses_[id].loose |= loose;
      return true;
    });
  }

 private:
  struct Status {
    std::optional<Digest> digest;  ///< of replay's bytes, if they were read since the last write
    bool zeros = false;
    bool loose = false;  ///< replay may rightly hold other bytes than eager did
  };

  const Kernel* kernel_of(const Operation& operation) const {
    return traits_of(session_.model().program(), operation.action).kernel;
  }

  void issue(const Operation& operation) {
    session_.issue(operation, session_.stream());
    for (const BufferId id : operation.writes) statuses_[id].digest.reset();
  }

  bool agrees(BufferId id, const Fingerprint& expected) {
    Status& status = statuses_[id];
    if (expected.kind == Fingerprint::Kind::kUnknown) return !status.loose;
    if (!status.digest) {
      const Bytes bytes = session_.read_buffer(id, session_.stream());
      status.digest = digest_of(bytes);
      status.zeros = std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
    }
    return expected.kind == Fingerprint::Kind::kZeros ? status.zeros
                                                      : Fingerprint::of(*status.digest) == expected;
  }

  /// Puts eager's bytes in the buffer, or else marks it as loose.
  void substitute(BufferId id, const EagerContents& contents) {
    if (region_.buffers[id].kind == BufferKind::kConstant) return;
    if (contents.bytes && contents.bytes->empty()) session_.clear_buffer(id, session_.stream());
    if (contents.bytes && !contents.bytes->empty())
      session_.write_buffer(id, contents.bytes->bytes(), session_.stream());
    statuses_[id] = {.loose = !contents.bytes};
  }

  /// Whether the launch, which has just run from the contents in `before_`, gives different results from
  /// them.
  bool varies(const Operation& operation) {
    after_.take(operation.writes);
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      before_.restore();
      issue(operation);
      if (!after_.changed().empty()) return true;
    }
    return false;
  }

  /// Returns false if the operation is wrong.
  bool check(const Operation& operation, const EagerRun& run, uint64_t call) {
    std::vector<std::pair<BufferId, const EagerUse*>> uses;
    bool has_eagers_inputs = true;
    for (const EagerUse& use : run) {
      if (!by_number_.contains(use.buffer)) continue;
      const BufferId id = uses.emplace_back(by_number_.at(use.buffer), &use).first;
      if ((use.is_new || statuses_[id].loose) && !agrees(id, use.before.fingerprint))
        substitute(id, use.before);
      has_eagers_inputs = agrees(id, use.before.fingerprint) && has_eagers_inputs;
    }
    const Kernel* kernel = kernel_of(operation);
    const Effects* effects = kernel != nullptr ? &kernel->effects : nullptr;
    const bool must_agree = has_eagers_inputs && effects != nullptr && effects->analysed() &&
                            !effects->order_dependent() && !effects->reads_clock() && !effects->polls;
    if (must_agree) before_.take(operation.writes);
    issue(operation);
    const bool may_vary = !has_eagers_inputs || (effects != nullptr && !must_agree);
    std::erase_if(uses, [&](const auto& entry) {
      const auto& [id, use] = entry;
      if (!std::ranges::binary_search(operation.writes, id)) return true;
      statuses_[id].loose = may_vary;
      if (!agrees(id, use->after.fingerprint)) return false;
      statuses_[id].loose = false;
      return true;
    });
    if (must_agree && !uses.empty() && !varies(operation)) {
      proof_.differing = operation.number;
      proof_.differing_call = call;
      return false;
    }
    for (const auto& [id, use] : uses) substitute(id, use->after);
    if (kernel != nullptr)
      ++(!has_eagers_inputs ? proof_.unchecked : uses.empty() ? proof_.bit_for_bit : proof_.by_inputs);
    return true;
  }

  Session session_;
  const Region& region_;
  LaunchProof& proof_;
  Table<BufferId, Status> statuses_;
  std::map<uint32_t, BufferId> by_number_;
  CurrentContext current_{session_.model().context()};
  Snapshot before_{session_};
  Snapshot after_{session_};
};

}  // namespace

std::optional<LaunchProof> prove_launches(const Program& program, std::span<const EagerCall> calls,
                                          const ProofOptions& options) {
  const auto proof = make_shared_with_children<LaunchProof>();
  const auto work = [&] {
    LaunchProver prover{program, options.device, *proof};
    for (const EagerCall& call : calls) {
      limit_loops(program, options);
      if (!proof->differing) prover.run(call);
    }
  };
  const std::optional<Interruption> failure = run_experiment(program, work, options);
  if (!failure) return *proof;
  log(LogLevel::kDebug, "the proof of each launch failed: " + failure->reason);
  return std::nullopt;
}

std::string describe(const LaunchProof& proof) {
  std::string text = formatted(
      "with eager's results in the place of order-dependent ones, {} gave eager's bits, and {} checked by "
      "their inputs",
      counted(proof.bit_for_bit, "launch", "launches"), counted(proof.by_inputs, "was", "were"));
  if (proof.in_graphs != 0)
    text += formatted("; only the spread checks the {} in the program's own graphs", proof.in_graphs);
  if (proof.unchecked != 0)
    text +=
        formatted("; only the spread checks the {} for which eager's inputs were not kept", proof.unchecked);
  return text;
}

}  // namespace leapp
