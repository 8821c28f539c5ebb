#pragma once

// Runs a model on the calls of a live program, and compares the results.
//
// Each region has a session of its own, and this class passes values along the edges. Joining the regions
// would hide their internal outputs, and could not follow regions that the program calls at different rates.
//
// The model carries its own state, as it does when it is deployed. An error that is within the tolerance in
// each call can therefore add up to a difference. Loading the program's state before every call would hide
// that, so it is only an option. The exception is order-dependent state, in which two runs of the program
// itself drift apart.

#include <memory>

#include "validate/live_ports.h"
#include "validate/live_result.h"

namespace leapp {

struct LiveOptions {
  int device = 0;
  Tolerance tolerance;
  std::vector<PortChange> port_changes;
  bool resync = false;  ///< start every call from the program's declared state, and from its values of edges
};

/// One thread at a time may use it.
class LiveChecker {
 public:
  /// Loads the model, or throws Error. `program` must outlive this object.
  LiveChecker(const Program& program, LiveOptions options);
  LiveChecker(const LiveChecker&) = delete;
  LiveChecker& operator=(const LiveChecker&) = delete;
  ~LiveChecker();

  /// Runs the model on one call. Returns the difference if there is one, after which no more calls may be
  /// checked. Throws Error if the call's ports do not match, or if the GPU cannot be used.
  std::optional<LiveDifference> check(const tap::Message& call);

  /// Takes note of a call that the program dropped.
  void drop(const std::string& region);

  /// The latest call of a region, as a case that reproduces its difference. The case starts from the values
  /// that the model had. Its results are the program's, or the model's where the program marks none.
  Case latest_case(RegionId region) const;

  /// Throws Error if the model has no such region.
  RegionId region_named(const std::string& name) const;

  Device device() const;
  std::vector<LiveRegion> summary() const;

 private:
  struct PortState;
  struct RegionState;

  std::optional<LiveDifference> check_edges_into(RegionId id, const MarkedPorts& marked);
  void choose_start(PortRef port, const tap::MarkedPort* marked);
  bool was_changed_by_program(PortRef port, PortRef source, const Bytes& value) const;
  void run(RegionId id, const MarkedPorts& marked, CaseResult& result);
  void run_model(RegionId id, bool stepwise = false);
  void measure_spreads(RegionId id, bool disturbed);
  void judge(RegionId id, const MarkedPorts& marked, CaseResult& result) const;
  bool agrees_from_programs_values(RegionId id, const MarkedPorts& marked);
  PortResult compare_result(PortRef port, const Bytes& expected, const Bytes& actual) const;
  LiveDifference explain(RegionId id, const MarkedPorts& marked, CaseResult result);

  PortState& state_of(PortRef port) const;

  const Program& program_;
  LiveOptions options_;
  Table<RegionId, std::unique_ptr<RegionState>> regions_;
};

}  // namespace leapp
