#include "container/blob_section.h"
#include "container/features.h"
#include "container/program_file.h"
#include "container/sample_program.h"
#include "support/problem.h"
#include "support/written.h"

namespace leapp {
namespace {

std::string trace_of(const Program& program) {
  return written_by([&](const ByteSink& sink) { write_trace(program, sink); });
}

ProgramFile read(const std::string& file) { return read_program_file(file_of(file), "'t.leapp'"); }

/// No member has its default value everywhere.
Program program_with_everything() {
  ProgramBuilder builder{"a/\"région\""};
  const BufferId x = builder.input("x");
  const BufferId h = builder.state("h", {Dtype::kBfloat16, {2, 4}}, noise(16));
  const BufferId table = builder.persistent("table", noise(24));
  const BufferId y = builder.output("y");
  builder.region().buffers[table].relocations = {{8, {x, -4}}};
  builder.region().buffers[table].global = Global{ModuleId{0}, "table"};
  builder.region().ports.add(
      {.name = "gone", .role = PortRole::kState, .pruned = true, .origin = PortOrigin::kFoundState});
  builder.add(make_operation(Fill{{table, 2}, 0xBEEF, 2, 2, 3, 8}));
  builder.add(make_operation(Copy{{x, 12}, {y, 0}, {4, {{4, -4, 4}}}}));
  builder.add(make_operation(Guard{{x, 8}, {2, {{3, -4, 2}}}, noise(6), "a download at a.py:3"}));
  const LaunchShape shape{{2, 3, 4}, {5, 6, 7}, 100'000, {2, 1, 1}, {4, 1, 1}, 1, 50, true};
  builder.launch("first", {.reads = {table, h}, .writes = {builder.rebind("h")}, .scalars = {7}}, shape);
  builder.launch("second", {.updates = {y}, .scalars = {8, 9}});
  builder.region().call.operations.back().label = "warp";
  builder.region().notes = {{true, "frozen"}};
  builder.region().call.operations.back().origin = {.added_by = "a pass"};
  builder.region().call.operations.front().origin.eager = {0, 9};
  builder.region().buffers[table].origin = {.added_by = "another"};
  builder.region().buffers[y].origin.eager = {{3, 0, 2}, {9, 2}};
  const BufferId folded = builder.buffer("folded", BufferKind::kConstant, 16);
  builder.launch("prepare", {.writes = {folded}, .scalars = {6}});
  builder.move_to_load();
  const BufferId planned = builder.scratch("planned");
  builder.add_region("policy");
  add_policy(builder);
  Program program = builder.build();
  program.regions.front().buffers[planned].offset_bytes = kBufferAlignment;
  program.modules.back().vendor = true;
  program.kernels.front().effects = {
      "",        {{{0}, {"a"}}, {{8}, {"b"}}}, {{{16}, {"c"}}, {{0, 8}, {"d"}}}, {{0, 12}}, {}, true, true,
      "textures"};
  program.edges = {{{RegionId{0}, PortId{2}}, {RegionId{1}, PortId{0}}}};
  return program;
}

/// Gives its bytes in pieces that do not line up with chunks.
class Trickle : public BlobSource {
 public:
  explicit Trickle(Bytes bytes) : bytes_(std::move(bytes)) {}

  void stream(const ByteSink& sink) const override {
    constexpr size_t kPiece = 1'000'008;
    for (size_t at = 0; at < bytes_.size(); at += kPiece) {
      sink(ByteSpan{bytes_}.subspan(at, std::min(kPiece, bytes_.size() - at)));
    }
  }

 private:
  Bytes bytes_;
};

}  // namespace

TEST_CASE("a trace round-trips, and is written again with the same bytes") {
  const Program program = program_with_everything();
  const std::string trace = trace_of(program);
  const ProgramFile file = read(trace);
  CHECK(file.kind == FileKind::kTrace);
  CHECK(!file.model_hash);
  CHECK(file.program == program);
  CHECK_NOTHROW(verify_blobs(file.program));
  CHECK(trace_of(file.program) == trace);
}

TEST_CASE("a bundle round-trips with its model's hash and without its cases") {
  const Program program = policy_program();
  const Digest hash = hash_program(program);
  const ProgramFile file = read(written_by([&](const ByteSink& sink) { write_bundle(program, hash, sink); }));
  CHECK(file.kind == FileKind::kBundle);
  CHECK(file.model_hash == hash);
  CHECK(file.program == without_cases(program));
}

TEST_CASE("a program requires the features that any of its regions uses, and no others") {
  using Names = std::vector<std::string_view>;
  const auto required = [](const Program& program) {
    Names names;
    for (const Feature& feature : required_features(program)) names.push_back(feature.name);
    return names;
  };
  ProgramBuilder builder{"plain"};
  add_policy(builder);
  builder.add_region("other");
  const BufferId table = builder.constant("table", noise(16));
  const BufferId work = builder.scratch("work");
  CHECK(required(builder.build()).empty());
  SUBCASE("a guard") {
    builder.guard(table, noise(4));
    CHECK(required(builder.build()) == Names{"guards"});
  }
  SUBCASE("a load block") {
    builder.fill(table);
    builder.move_to_load();
    CHECK(required(builder.build()) == Names{"load-block"});
  }
  SUBCASE("a memory plan") {
    Program program = builder.build();
    program.regions.back().buffers[work].offset_bytes = 0;
    CHECK(required(program) == Names{"memory-plan"});
  }
}

TEST_CASE("the hash follows constants and parameters") {
  const Program program = program_with(noise(8));
  CHECK(hash_program(program) == hash_program(read(trace_of(program)).program));
  CHECK(hash_program(program) != hash_program(program_with(blob_of<double>({1}))));
  Program changed = policy_program();
  std::get<Launch>(changed.regions.front().call.operations.front().action).parameters.back() = std::byte{1};
  CHECK(hash_program(changed) != hash_program(policy_program()));
}

TEST_CASE("a constant that does not compress is stored once, whole and aligned") {
  const Blob weights = noise(kChunkBytes + 100);
  ProgramBuilder builder;
  builder.launch("apply", {.reads = {builder.constant("a", weights), builder.constant("b", weights)}});
  const std::string trace = trace_of(builder.build());
  const size_t at = trace.find(text_of(weights.bytes()));
  REQUIRE(at != std::string::npos);
  CHECK(at % kBufferAlignment == 0);
  CHECK(trace.size() < weights.size() + 4096);
  const FileSizes sizes = read(trace).sizes;
  CHECK(sizes.total_bytes == trace.size());
  CHECK(sizes.initial_bytes == weights.size());
  CHECK(sizes.code_bytes == 5);
}

TEST_CASE("each chunk is compressed or not by itself, however the source gives its bytes") {
  Bytes bytes = noise(kChunkBytes).bytes();
  bytes.resize(2 * kChunkBytes + 4099);
  const Blob whole{bytes};
  const std::string trace = trace_of(program_with(whole));
  CHECK(trace.size() < kChunkBytes + 4096);
  const bool same =
      trace == trace_of(program_with({std::make_shared<Trickle>(bytes), whole.size(), whole.digest()}));
  CHECK(same);
  std::vector<size_t> pieces;
  Hasher hasher;
  read(trace).program.regions.front().buffers.at(1).initial.stream([&](ByteSpan piece) {
    pieces.push_back(piece.size());
    hasher.add(piece);
  });
  CHECK(pieces == std::vector<size_t>{kChunkBytes, kChunkBytes, 4099});
  CHECK(hasher.digest() == whole.digest());
}

TEST_CASE("text that is not UTF-8 does not stop a trace from being written") {
  Program program = policy_program();
  program.modules.front().library = "caf\xE9.so";
  CHECK(read(trace_of(program)).program.modules.front().library == "caf\uFFFD.so");
}

TEST_CASE("a malformed program is refused before a byte is written") {
  Program program = policy_program();
  program.kernels.clear();
  check_fails(ExitCode::kBadInput, "its kernel does not exist",
              [&] { write_trace(program, [](ByteSpan) { FAIL_CHECK("bytes were written"); }); });
}

TEST_CASE("reading an error record throws its problem") {
  const Problem problem{ExitCode::kRefused, "cannot export 'step'", "it uses \"dropout\"", "call eval()"};
  const std::string record = written_by([&](const ByteSink& sink) { write_error_record(problem, sink); });
  CHECK(is_error_record(bytes_of(record)));
  CHECK(!is_error_record(bytes_of(trace_of(policy_program()))));
  check_fails(ExitCode::kRefused, Error{problem}.what(), [&] { read(record); });
  check_fails(ExitCode::kBadInput, "cut short", [&] { read(record.substr(0, record.size() - 1)); });
}

}  // namespace leapp
