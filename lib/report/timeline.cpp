#include "report/timeline.h"

#include <cmath>

#include "report/json_parts.h"

namespace leapp {
namespace {

constexpr int kProcess = 1;
constexpr int kHostTrack = 1;
constexpr int kGpuTrack = 2;

Json naming(const char* what, int track, const std::string& name) {
  return {{"ph", "M"}, {"name", what}, {"pid", kProcess}, {"tid", track}, {"args", {{"name", name}}}};
}

Json slice(int track, const std::string& name, const TimeSpan& span) {
  // Perfetto drops a slice that overlaps its neighbour by a rounding error. Eighths are exact in both bases.
  const auto snapped = [](double time_us) { return std::floor(time_us * 8) / 8; };
  return {{"ph", "X"},
          {"name", name},
          {"pid", kProcess},
          {"tid", track},
          {"ts", snapped(span.start_us)},
          {"dur", snapped(span.end_us) - snapped(span.start_us)}};
}

}  // namespace

std::string timeline_json(const Profile& profile) {
  Json events = Json::array({naming("process_name", kHostTrack, "leapp profile on " + profile.device.name),
                             naming("thread_name", kHostTrack, "host"),
                             naming("thread_name", kGpuTrack, "GPU, one operation at a time")});
  for (const auto& [name, span] : profile.host_spans) events.push_back(slice(kHostTrack, name, span));
  for (const OperationTiming& operation : profile.operations) {
    events.push_back(slice(kGpuTrack, operation.description, operation.last_pass));
    events.back()["args"] = {{"region", operation.region},
                             {"number", operation.number},
                             {"label", operation.label},
                             {"median_us", operation.timing.median_us}};
  }
  const Json document{{"displayTimeUnit", "ns"}, {"traceEvents", std::move(events)}};
  return document.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace leapp
