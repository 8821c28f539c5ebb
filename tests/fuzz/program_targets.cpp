#include "container/model_nodes.h"
#include "container/program_file.h"
#include "container/runtime_metadata.h"
#include "container/sample_program.h"
#include "fuzz/outcome.h"
#include "fuzz/reseal.h"
#include "fuzz/targets.h"
#include "support/written.h"

namespace leapp::fuzz {
namespace {

constexpr const char* kName = "the input";

/// The path that every input is taken to have. Its external data is looked for only in that folder.
const std::filesystem::path& model_path() {
  static const TemporaryFolder kFolder;
  static const std::filesystem::path kPath = [] {
    const auto write = [](const ByteSink& sink) {
      write_bundle(without_cases(policy_program()), hash_program(policy_program()), sink);
    };
    write_file(kFolder.path() / kDataFileName, bytes_of(written_by(write)));
    return kFolder.path() / "model.onnx";
  }();
  return kPath;
}

/// Does what the commands do with a file that they have opened.
void open_and_use(ByteSpan input) {
  const Program program = read_program_file({input}, kName, model_path()).program;
  for (const Region& region : program.regions) runtime_metadata(region);
  verify_blobs(program);
  const auto reads_back = [&] {
    const std::string again = written_by([&](const ByteSink& sink) { write_trace(program, sink); });
    expect(read_program_file(file_of(again), kName).program == program, "a program is written as it is");
  };
  expect(succeeds(reads_back), "a program that was read can be written and read again");
}

/// Opens the input as it is and, if that fails, once `repair` has made its checksums match.
template <typename Repair>
void open_both_ways(ByteSpan input, Repair repair) {
  if (succeeds([&] { open_and_use(input); })) return;
  Bytes repaired{input.begin(), input.end()};
  repair(std::span{repaired});
  open_and_use(repaired);
}

void reseal_bundles(std::span<std::byte> model) {
  const ModelLayout layout = read_model_layout({model}, kName, model_path());
  for (const ModelNode& node : layout.nodes) {
    if (!node.external)
      reseal(model.subspan(node.bundle.bytes.data() - model.data(), node.bundle.bytes.size()));
  }
}

}  // namespace

// One function opens all three kinds. Their seeds are what sets the first two targets apart.

void trace_target(ByteSpan input) { open_both_ways(input, reseal); }

void bundle_target(ByteSpan input) { open_both_ways(input, reseal); }

void model_target(ByteSpan input) { open_both_ways(input, reseal_bundles); }

}  // namespace leapp::fuzz
