// Writes intact files for the fuzzers to start from, in a folder for each target.

#include <elf.h>

#include "base/child.h"
#include "container/program_file.h"
#include "container/sample_program.h"
#include "fuzz/journal_records.h"
#include "fuzz/targets.h"
#include "onnx/write_model.h"
#include "passes/unused.h"
#include "support/written.h"
#include "tensor/npy.h"
#include "tensor/safetensors.h"

namespace leapp::fuzz {
namespace {

namespace fs = std::filesystem;

/// Of tests/record: between them they hold every kind of event, and reach most of recovery.
constexpr std::array kScenarios{"actor_critic",
                                "odd_names",
                                "recurrent",
                                "declared_swap",
                                "undeclared_swap",
                                "rebinding",
                                "zeroed_inside",
                                "temporaries",
                                "lasting_table",
                                "uploaded_table",
                                "variables",
                                "host_ports",
                                "upload_before_marker",
                                "views",
                                "moving_slice",
                                "one_off_cache",
                                "streams_and_threads",
                                "logging",
                                "aliases",
                                "nested_regions",
                                "seeded",
                                "host_scale",
                                "replans_often",
                                "first_input_kept",
                                "undeclared_input",
                                "host_indexed_ring",
                                "race",
                                "unmodelled_call",
                                "not_open",
                                "steady_branch"};

std::string text_in(const fs::path& path) { return std::string{text_of(map_file(path).bytes)}; }

/// The files with that extension at any depth below `folder`.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  return paths;
}

/// Cubins are most of a journal, and its target reads none, so mutations of them would be wasted.
std::string without_cubins(ByteSpan file) {
  std::string result{text_of(file.first(journal::kHeaderBytes))};
  for (const ByteSpan record : records_of(file)) {
    const auto tag = load<uint8_t>(record, 0);
    ByteSpan body = record.subspan(journal::kRecordHeaderBytes);
    if (tag == journal::kBlobTag && text_of(body.subspan(sizeof(Digest))).starts_with(ELFMAG))
      body = body.first(sizeof(Digest) + SELFMAG);
    const uint64_t size = body.size();
    result += static_cast<char>(tag);
    result += text_of(std::as_bytes(std::span{&size, 1}));
    result += text_of(body);
  }
  return result;
}

Program without_cubins(Program program) {
  for (Module& module : program.modules) module.cubin = Blob::copy_of(bytes_of(ELFMAG));
  return program;
}

/// Has a chunk of each kind: raw and aligned, compressed, and the second of its blob.
Program program_of_chunks() {
  ProgramBuilder builder;
  const BufferId y = builder.output("y");
  const BufferId scratch = builder.scratch("sum");
  builder.fill(scratch);
  builder.launch("apply", {.reads = {builder.input("x"), builder.constant("raw", noise(4096)),
                                     builder.constant("long", Blob{Bytes((4 << 20) + 64, std::byte{1})})},
                           .updates = {scratch}});
  builder.copy(scratch, y);
  return builder.build();
}

class Seeds {
 public:
  explicit Seeds(fs::path folder) : folder_(std::move(folder)) {}

  void add(std::string_view target, const std::string& name, std::string_view text) const {
    fs::create_directories(folder_ / target);
    write_file(folder_ / target / name, bytes_of(text));
  }

  void add_program(const std::string& name, const Program& program, const ModelOptions& options = {}) const {
    add("trace", name, written_by([&](const ByteSink& sink) { write_trace(program, sink); }));
    const Program first = extract_region(program, RegionId{0});
    add("bundle", name, written_by([&](const ByteSink& sink) { write_bundle(first, {}, sink); }));
    const WrittenModel written = write_model(program, scratch_.path() / (name + ".onnx"), options);
    add("model", name, text_in(written.model.path));
    add("safetensors", name, text_in(written.cases.path));
  }

  void add_journal(const fs::path& path) const {
    add("journal", path.stem(), without_cubins(map_file(path).bytes));
  }

  void add_trace(const fs::path& path) const {
    add_program(path.stem(), without_cubins(read_program_file(path).program));
  }

  /// A scenario that is refused leaves only a journal.
  void add_scenario(const std::string& name) const {
    const fs::path journal = scratch_.path() / (name + ".journal");
    const fs::path trace = scratch_.path() / (name + ".leapp");
    const std::string build = LEAPP_BUILD_DIR;
    const ChildResult result = run_tool(
        {"env", "LD_LIBRARY_PATH=" + build + "/tests/stand_in",
         "LEAPP_CUPTI=" + build + "/tests/stand_in/libcupti.so.13", "LEAPP_NVDISASM=", build + "/bin/leapp",
         "trace", "--save-journal", journal, "-o", trace, "--", build + "/tests/stand_in_program", name},
        std::chrono::minutes{2});
    if (!result.succeeded() && result.exit_code != static_cast<int>(ExitCode::kRefused))
      throw Error{{.summary = "cannot trace the scenario " + name, .cause = result.errors}};
    add_journal(journal);
    if (result.succeeded()) add_trace(trace);
  }

  void add_tensors() const {
    Safetensors all{.metadata = {{"format", "pt"}}};
    for (const TensorType& type : {TensorType{Dtype::kFloat32, {2, 3, 2}}, TensorType{Dtype::kInt64, {}},
                                   TensorType{Dtype::kFloat16, {0, 5}}, TensorType{Dtype::kUint16, {7}}}) {
      const std::string name{name_of(type.dtype)};
      const Tensor& tensor = all.tensors[name] = {type, noise(type.size_bytes())};
      const std::string text = written_by([&](const ByteSink& sink) { write_npy(tensor, sink); });
      add("npy", name, text);
      add("npy", name + "_reordered", replaced(replaced(text, "False", "True "), "'<", "'>"));
    }
    add("safetensors", "types", written_by([&](const ByteSink& sink) { write_safetensors(all, sink); }));
  }

 private:
  fs::path folder_;
  TemporaryFolder scratch_;
};

void write_seeds(const Seeds& seeds) {
  const fs::path source = LEAPP_SOURCE_DIR;
  seeds.add_program(fs::path{kDataFileName}.stem().stem(), policy_program(), {.external_data = true});
  seeds.add_program("two_policies", two_policies());
  seeds.add_program("chunks", program_of_chunks());
  for (const char* scenario : kScenarios) seeds.add_scenario(scenario);
  for (const fs::path& path : files_in(source / "tests", ".journal")) seeds.add_journal(path);
  for (const fs::path& path : files_in(source / "samples", ".leapp")) seeds.add_trace(path);
  for (const fs::path& path : files_in(LEAPP_BUILD_DIR "/tests/code/corpus", ".cubin"))
    seeds.add("cubin", path.stem(), text_in(path));
  seeds.add("ptx", "neighbours", text_in(LEAPP_BUILD_DIR "/tests/code/corpus/neighbours.ptx"));
  seeds.add_tensors();
}

}  // namespace
}  // namespace leapp::fuzz

int main(int count, char** words) try {
  if (count != 2) throw leapp::Error{{.summary = "usage: leapp_fuzz_seeds FOLDER"}};
  leapp::fuzz::write_seeds(leapp::fuzz::Seeds{words[1]});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
