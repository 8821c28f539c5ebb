// Drives the targets without libFuzzer, over their seeds and some mutations of those.

#include <doctest/doctest.h>

#include <fstream>
#include <random>
#include <set>

#include "base/child.h"
#include "base/file.h"
#include "container/program_file.h"
#include "container/sample_program.h"
#include "fuzz/mutate.h"
#include "fuzz/outcome.h"
#include "fuzz/reseal.h"
#include "fuzz/targets.h"
#include "support/written.h"

namespace leapp::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr int kMutationsPerTarget = 200;

Bytes mutated(Bytes bytes, std::mt19937& random) {
  const size_t at = random() % bytes.size();
  switch (random() % 8) {
    case 0: bytes.resize(at); break;
    case 1: bytes.erase(bytes.begin() + static_cast<ptrdiff_t>(at)); break;
    case 2: bytes[at] = std::byte{0xFF}; break;
    case 3: bytes[at] = std::byte{0}; break;
    case 4:
    case 5: return mutate_structure(bytes, random);
    default: bytes[at] ^= std::byte{1} << random() % 8;
  }
  return bytes;
}

std::vector<Bytes> accepted_seeds(const FuzzTarget& target, const fs::path& folder) {
  std::vector<Bytes> seeds;
  for (const fs::path& path : std::set<fs::path>{fs::directory_iterator{folder / target.name}, {}}) {
    const SharedBytes file = map_file(path);
    CAPTURE(path);
    CHECK_NOTHROW(target.run(file.bytes));
    seeds.emplace_back(file.bytes.begin(), file.bytes.end());
  }
  return seeds;
}

TEST_CASE("each reader accepts its seeds, and meets damage to them with an Error at worst") {
  const TemporaryFolder folder;
  const ChildResult seeded = run_tool({LEAPP_FUZZ_SEEDS, folder.path()}, std::chrono::minutes{10});
  REQUIRE_MESSAGE(seeded.succeeded(), seeded.errors);
  const fs::path kept = fs::absolute("failed-input");
  for (const FuzzTarget& target : kTargets) {
    INFO("the ", std::string{target.name}, " target; a mutation that stops it is left in ", kept);
    const std::vector<Bytes> seeds = accepted_seeds(target, folder.path());
    REQUIRE(!seeds.empty());
    std::mt19937 random{1};
    int refused = 0;
    for (int round = 0; round < kMutationsPerTarget; ++round) {
      const Bytes input = mutated(seeds[round % seeds.size()], random);
      std::ofstream{kept, std::ios::binary} << text_of(input);
      if (!succeeds([&] { target.run(input); })) ++refused;
      fs::remove(kept);
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("resealing lets a change to an index or a chunk reach the reader") {
  const Blob weights = noise(4096);
  const std::string intact =
      written_by([&](const ByteSink& sink) { write_trace(program_with(weights), sink); });
  const auto read_resealed = [](std::string text) {
    reseal(std::as_writable_bytes(std::span{text}));
    return read_program_file(file_of(text), "the trace").program;
  };
  const std::string small = written_by([](const ByteSink& sink) { write_trace(policy_program(), sink); });
  CHECK(read_resealed(replaced(small, "\"policy\"", "\"a } longer name\"")).regions.front().name ==
        "a } longer name");

  Bytes changed = weights.bytes();
  changed.back() ^= std::byte{1};
  const Program program =
      read_resealed(replaced(intact, std::string{text_of(weights.bytes())}, std::string{text_of(changed)}));
  CHECK(std::ranges::find(program.regions.front().buffers, "weights", &Buffer::name)->initial.bytes() ==
        changed);
}

}  // namespace
}  // namespace leapp::fuzz
