#pragma once

#include <algorithm>

#include "journal/survey.h"
#include "record/call_recorder.h"

namespace leapp::record {

/// Decides where calls begin and end, by matching markers, NVTX ranges, the profiler's start and stop, and
/// kernel launches against the user's `--region` selectors. Only markers declare ports; for any other kind of
/// call, recovery infers them. Until every selected region has been found, this class also counts the
/// candidates in the survey, from which `leapp trace` lists the choices.
///
/// The caller must not hold the recording's lock.
class BoundaryDetector {
 public:
  BoundaryDetector(Recording& recording, CallRecorder& calls) : recording_(recording), calls_(calls) {}

  /// Handles a marker, unless it belongs to a region that the user did not select.
  void mark(const leapp_marker& marker) noexcept;

  /// Identifies the selector for which a range began a call. It is zero if the range began none.
  using RangeToken = uint16_t;

  /// Handle the start and the end of an NVTX range. Pass the token from the first to the second. A range
  /// with no message is ignored.
  RangeToken open_range(const journal::Selector& selector) noexcept;
  void close_range(RangeToken token) noexcept;

  /// Begins or ends calls if the driver call starts or stops the profiler, or launches a selected kernel.
  /// Call this on entry, before the driver call itself is recorded.
  void look_for_boundary(const ApiCall& call) noexcept;

 private:
  bool is_surveying() const { return !recording_.is_disabled() && !calls_.has_every_region(); }
  bool is_selected(const journal::Selector& one) const { return std::ranges::count(selectors_, one) != 0; }
  void survey(const journal::Selector& selector) noexcept;
  void close_if_open(const journal::Selector& selector) noexcept;

  /// The selectors that match a kernel which the driver call launches. Also counts the kernels in the survey.
  std::set<journal::Selector> selected_kernels(const ApiCall& call);

  Recording& recording_;
  CallRecorder& calls_;
  const std::vector<journal::Selector>& selectors_ = recording_.settings().regions;
  journal::SurveyWriter survey_{recording_.settings().folder};
  std::map<std::string, std::set<journal::Selector>> selectors_of_kernel_;  ///< a cache, by symbol
};

}  // namespace leapp::record
