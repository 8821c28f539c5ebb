#include <sys/resource.h>

#include "base/text.h"
#include "container/blob_section.h"
#include "container/frame.h"
#include "container/program_file.h"
#include "container/sample_program.h"
#include "program/check.h"
#include "support/problem.h"
#include "support/written.h"

namespace leapp {
namespace {

std::string trace_with(const Blob& weights) {
  return written_by([&](const ByteSink& sink) { write_trace(program_with(weights), sink); });
}

void check_refused(const std::string& file, const std::string& words) {
  check_fails(ExitCode::kBadInput, words,
              [&] { verify_blobs(read_program_file(file_of(file), "'t.leapp'").program); });
}

/// The trace with part of its index replaced, and a checksum that agrees.
std::string with_index_edit(const std::string& trace, const std::string& from, const std::string& to) {
  const std::string index{read_frame(bytes_of(trace), "the trace").index};
  return written_by(
             [&](const ByteSink& sink) { write_frame(FrameKind::kTrace, replaced(index, from, to), sink); }) +
         trace.substr(kFrameHeaderBytes + index.size());
}

std::string with_word(std::string file, size_t offset, uint64_t word) {
  store(std::as_writable_bytes(std::span{file}), offset, word);
  return file;
}

long peak_memory_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

TEST_CASE("a flipped bit or a cut at any byte of a trace is refused") {
  // Between them these have a compressed chunk, small raw ones, and an aligned one after padding.
  for (const Blob& weights : {Blob{Bytes(1000)}, noise(4096)}) {
    const std::string trace = trace_with(weights);
    for (size_t at = 0; at < trace.size(); ++at) {
      CAPTURE(at);
      std::string flipped = trace;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
      check_refused(flipped, "'t.leapp'");
      check_refused(trace.substr(0, at), at < 8 ? "'t.leapp'" : "cut short");
    }
    check_refused(trace + "\n", "bytes added");
    check_refused(trace + trace, "damaged");
  }
}

TEST_CASE("a damaged chunk is neither passed on nor copied") {
  const Blob weights = noise(4096);
  std::string trace = trace_with(weights);
  trace[trace.find(text_of(weights.bytes())) + 100] ^= 1;
  const Program program = read_program_file(file_of(trace), "'t.leapp'").program;
  check_fails(ExitCode::kBadInput, "checksum", [&] {
    program.regions.front().buffers.at(1).initial.stream([](ByteSpan) { FAIL_CHECK("it was passed on"); });
  });
  check_fails(ExitCode::kBadInput, "checksum", [&] { write_trace(program, [](ByteSpan) {}); });
}

TEST_CASE("other files are named for what they are") {
  check_refused("", "it is empty");
  check_refused("step 1 done\n", "not a trace, a bundle or an ONNX model");
  check_refused("WRPB....", "NVIDIA's LEAPP");
  check_refused(with_word(trace_with(noise(8)), 8, 3), "format version 3; this build reads versions 1 to 2");
}

TEST_CASE("declared sizes and nesting cost no memory") {
  const std::string small = trace_with(Blob{Bytes(1000)});
  const std::string large = trace_with(Blob{Bytes(kChunkBytes)});
  const std::string chunk = formatted("\"size_bytes\":{}", kChunkBytes);
  const long before_kib = peak_memory_kib();
  check_refused(with_word(small, 16, uint64_t{1} << 60), "an index of 1.0 EiB");
  check_refused(with_word(small, small.size() - 32, uint64_t{1} << 60), "table of chunks");
  check_refused(with_index_edit(small, "\"size_bytes\":1000", "\"size_bytes\":1152921504606846976"),
                "blob of 1.0 EiB");
  check_refused(with_index_edit(small, "\"size_bytes\":1000", "\"size_bytes\":18446744073709551615"),
                "too short");
  check_refused(with_index_edit(large, chunk, "\"size_bytes\":1000"), "does not expand to the 1000 bytes");
  check_refused(with_index_edit(small, "\"edges\":[", "\"edges\":" + std::string(8'000'000, '[')), "nested");
  CHECK(peak_memory_kib() - before_kib < 100'000);
}

TEST_CASE("a list beyond its limit is refused before the index is parsed") {
  const std::string trace = trace_with(noise(8));
  for (const auto& [key, limit] : std::map<std::string, size_t>{{"regions", kMaxRegions},
                                                                {"modules", kMaxModules},
                                                                {"kernels", kMaxKernels},
                                                                {"operations", kMaxOperations},
                                                                {"buffers", kMaxBuffers},
                                                                {"ports", kMaxPorts},
                                                                {"cases", kMaxCases}}) {
    const std::string start = formatted("\"{}\":[", key);
    // Commas alone make items for the count, and are what the parser would refuse.
    const auto with_items = [&](size_t count) {
      return with_index_edit(trace, start, start + std::string(count - 1, ',') + "],\"rest\":[");
    };
    check_refused(with_items(limit), "not valid JSON");
    check_refused(with_items(limit + 1), formatted("more {} than the limit of {}", key, limit));
  }
}

TEST_CASE("an index with a good checksum is still checked") {
  const std::string trace = trace_with(noise(8));
  const auto check_edit = [&](const std::string& from, const std::string& to, const std::string& words) {
    check_refused(with_index_edit(trace, from, to), words);
  };
  check_edit("\"launch\":", "\"teleport\":", "a kind that this build does not know");
  check_edit("\"constant\"", "\"other\"", "'kind' has a value");
  check_edit("\"float32\"", "\"float8\"", "'dtype' has a value");
  check_edit("\"kernel\":0", "\"kernel\":1", "its kernel does not exist");
  check_edit("\"kernel\":0", "\"kernel\":4294967296", "'kernel' is not an integer from 0 to 4294967295");
  check_edit("\"kernel\":0", "\"kernel\":-1", "'kernel' is not an integer");
  check_edit("\"cubin\":0", "\"cubin\":9", "'cubin' names a blob that does not exist");
  check_edit("\"grid\":[1,1,1]", "\"grid\":[1,1]", "'grid' does not have 3 items");
  check_edit("\"parameter_bytes\":24", "\"parameter_bytes\":32", "bytes of parameters");
  check_edit("\"parameter_bytes\":24", "\"parameter_bytes\":32769", "more than 32768 bytes of parameters");
  check_edit("\"edges\":[]", "\"edges\":{}", "'edges' is not an array");
  check_edit(to_hex(noise(8).digest()), to_hex(noise(9).digest()), "not what the index says");
}

TEST_CASE("a field that this build does not know is refused, unless it is an annotation") {
  check_refused(with_index_edit(trace_with(noise(8)), "\"edges\"", R"("remark":[1],"edges")"),
                "the field 'remark'");
  const std::string trace =
      with_index_edit(trace_with(noise(8)), "\"edges\"", R"("annotations":{"remark":[1]},"edges")");
  CHECK(read_program_file(file_of(trace), "'t.leapp'").program == program_with(noise(8)));
}

}  // namespace leapp
