#pragma once

#include <unordered_map>

#include "record/memory.h"

namespace leapp::record {

/// Chooses which watched calls of one region go into the journal, so that the journal stays bounded however
/// long the program runs, and yet shows the first call in which anything changed.
///
/// The recorder cannot tell which differences matter: a word that changes may be an argument or stack
/// garbage, and an upload may carry an input or a constant. So each property of a call is followed by itself,
/// and a call is new if one of them takes a value that it has not had. A property that has had a few values
/// is not followed any more, and garbage in one word therefore never hides a change in another. Comparing
/// whole calls by a digest would not do, because garbage makes nearly every call of PyTorch unique.
class WatchSampler {
 public:
  enum class Verdict {
    kRepeats,
    kNew,
    kUnexamined,  ///< The region has had too many different lists of operations to follow another.
  };

  WatchSampler() = default;

  /// `signatures` are those of the work of the region's latest kept call, and `lasting` are the allocations
  /// that this call left alive, other than its inputs and state.
  WatchSampler(std::set<std::string> signatures, AllocationSet lasting)
      : signatures_(std::move(signatures)), lasting_(std::move(lasting)) {}

  bool is_familiar(const std::string& signature) const { return signatures_.contains(signature); }
  bool is_lasting(journal::AllocationId id) const { return lasting_.contains(id); }

  /// Takes the region's watched calls in order.
  Verdict examine(const journal::WatchedCall& call);

 private:
  /// The parameters that a launch had at first, and a mask that is not zero for each byte that has differed
  /// since.
  struct ParameterHistory {
    Bytes first;
    std::vector<journal::WatchedPointer> pointers;
    Bytes varied;
  };

  /// The first marker in each allocation that holds a port.
  struct PortPlace {
    std::optional<uint64_t> entering;  ///< the position of an input or a state among the call's steps
    int64_t offset_bytes = 0;
  };

  /// Each of these sets `found_new_` if it meets something new. A `key` identifies a property or a step.
  void note(uint64_t key, uint64_t value);
  void note_pointers(uint64_t key, const journal::WatchedStep& step, const journal::WatchedCall& call);
  void note_parameters(uint64_t key, const journal::WatchedStep& step);
  void note_arguments(uint64_t key, const journal::WatchedStep& step, const journal::WatchedCall& call);
  void note_work_before(const journal::WatchedCall& call);
  void note_host_distances(uint64_t key, const std::vector<const journal::WatchedStep*>& steps);

  /// Notes where the allocation that one word points to has come from: its age, and the work that set it up.
  void note_origin(uint64_t word, journal::AllocationId owner, const journal::WatchedCall& call);

  /// Names an allocation in a way that is the same in each call for a port or a temporary.
  uint64_t identity_of(journal::AllocationId id, const journal::WatchedCall& call) const;

  std::set<std::string> signatures_;
  AllocationSet lasting_;
  std::set<uint64_t> structures_;  ///< a hash of each list of operations that has been seen
  /// By key. Few properties ever have a second value, and a long call has millions of properties.
  std::unordered_map<uint64_t, uint64_t> first_values_;
  std::unordered_map<uint64_t, std::vector<uint64_t>> later_values_;
  std::unordered_map<uint64_t, ParameterHistory> parameters_;
  std::optional<journal::AllocationId> previous_first_fresh_;

  /// By word, the latest call that had a pointer there, and the allocation that it pointed to.
  std::unordered_map<uint64_t, std::pair<uint64_t, journal::AllocationId>> latest_owners_;

  // These three describe the call that is being examined.
  std::map<journal::AllocationId, std::vector<const journal::WatchedStep*>> setup_;
  std::map<journal::AllocationId, PortPlace> ports_;
  bool found_new_ = false;
};

}  // namespace leapp::record
