#include "program/observations.h"

#include "support/problem.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

/// Of operations 0 and 1 and buffers 0 and 1, the region has only the first of each.
struct Observed : ProgramBuilder {
  Observed() {
    fill(scratch("a"));
    add_case({});
    add_case({});
    region().observations = encode_observations(observations);
  }

  BufferObservation by_removed_operation{2, false, 0, {Fingerprint::Kind::kHashed, UINT64_MAX}};
  Observations observations{2,
                            {{{0, true, 1, {Fingerprint::Kind::kZeros}}, by_removed_operation}, {}},
                            {{0, {"policy.py:12"}}, {1, {"", HostSource::kDownload, {{16, {7, 9}}}}}}};
};

TEST_CASE_FIXTURE(Observed, "observations round-trip, and a region may have none") {
  CHECK(decode_observations(region()) == observations);
  CHECK(decode_observations({}) == Observations{});
}

TEST_CASE_FIXTURE(Observed, "trimming keeps what a removed operation did to a buffer that stays") {
  trim_observations(region());
  CHECK(decode_observations(region()) ==
        Observations{2, {{by_removed_operation}, {}}, {{0, {"policy.py:12"}}}});
}

TEST_CASE_FIXTURE(Observed, "observations that are cut, too long or of other cases are refused") {
  const auto refused = [&] {
    check_fails(ExitCode::kBadInput, "malformed", [&] { decode_observations(region()); });
  };
  const Bytes whole = region().observations.bytes();
  for (size_t size = 1; size <= whole.size() + 1; ++size) {
    Bytes bytes = whole;
    bytes.resize(size);
    region().observations = Blob{bytes};
    if (size != whole.size()) refused();
  }
  region().observations = Blob{whole};
  region().cases.pop_back();
  refused();
}

TEST_CASE("a parameter word may run past the end of the block") {
  CHECK(parameter_word(bytes_of("abcdef"), 0) == 0x64636261);
  CHECK(parameter_word(bytes_of("abcdef"), 4) == 0x6665);
  CHECK(parameter_word(bytes_of("abcdef"), 8) == 0);
}

}  // namespace
}  // namespace leapp
