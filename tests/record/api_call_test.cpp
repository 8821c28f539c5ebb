#include <doctest/doctest.h>

#include "record/api_call.h"

namespace leapp::record {
namespace {

TEST_CASE("every version of a function that orders work is ordered, though this build has no id for it") {
  for (const char* name : {"cuLaunchHostFunc_v2", "cuLaunchHostFunc_v2_ptsz", "cuStreamAddCallback_v2",
                           "cuStreamSynchronize_v2", "cuEventRecord_v2_ptsz", "cuMemFree_v3"}) {
    CAPTURE(name);
    const ApiCall call{.id = 1'000'000, .name = name};
    CHECK(is_harmless(name));
    const std::optional<journal::Ordering> ordering = ordering_of(call);
    REQUIRE(ordering);
    CHECK(ordering->earlier == journal::kAllStreams);
    CHECK(ordering->later == journal::kHost);
  }
  CHECK(ApiCall{.name = "cuLaunchHostFunc_v2"}.queues_host_function());
  CHECK_FALSE(ordering_of({.id = 1'000'000, .name = "cuMemFreeAsync_v2"}));
}

TEST_CASE("capturing into a graph again begins a capture") {
  CHECK(ApiCall{.name = "cuStreamBeginRecaptureToGraph_ptsz"}.begins_capture());
  CHECK(is_harmless("cuStreamBeginRecaptureToGraph_ptsz"));
}

}  // namespace
}  // namespace leapp::record
