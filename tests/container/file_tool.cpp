// Opens up traces and models for tests that are not written in C++.

#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

#include "container/cases_file.h"
#include "container/frame.h"
#include "container/model_nodes.h"
#include "container/program_file.h"
#include "onnx/write_model.h"

namespace leapp {
namespace {

namespace fs = std::filesystem;

/// A trace or a bundle itself, or the first bundle of a model.
SharedBytes archive_in(const fs::path& path) {
  SharedBytes file = map_file(path);
  return frame_kind(file.bytes) ? file : read_model_layout(file, path, path).nodes.front().bundle;
}

void print_index(const fs::path& path) {
  const SharedBytes archive = archive_in(path);
  write_all(STDOUT_FILENO, bytes_of(read_frame(archive.bytes, path).index), "standard output");
}

/// Writes the archive with another index. It keeps its format version, and its blobs keep their alignment.
void set_index(const fs::path& path, const fs::path& index_path, const fs::path& changed_path) {
  constexpr size_t kVersionAt = 8;
  const SharedBytes archive = archive_in(path);
  const Frame frame = read_frame(archive.bytes, path);
  std::string index{text_of(map_file(index_path).bytes)};
  index.append((frame.index.size() - index.size()) % kBufferAlignment, ' ');
  Bytes changed;
  const ByteSink append = [&](ByteSpan piece) { changed.insert(changed.end(), piece.begin(), piece.end()); };
  write_frame(frame_kind(archive.bytes).value(), index, append);
  append(archive.bytes.subspan(kFrameHeaderBytes + frame.index.size()));
  store(changed, kVersionAt, frame.version);
  write_file(changed_path, changed);
}

Buffer& largest_constant(Program& program) {
  Buffer* largest = nullptr;
  for (Region& region : program.regions) {
    for (Buffer& buffer : region.buffers) {
      if (buffer.kind != BufferKind::kConstant || buffer.global || buffer.size_bytes < 4) continue;
      if (largest == nullptr || buffer.size_bytes > largest->size_bytes) largest = &buffer;
    }
  }
  if (largest != nullptr) return *largest;
  throw Error{{.summary = "cannot change a constant",
               .cause = "the model has none but its modules' variables",
               .remedy = "give a model with weights"}};
}

/// Taken as float32, each value moves by a quarter to a half of itself and stays finite; a zero becomes one.
void change_values(Buffer& constant) {
  Bytes bytes = constant.initial.bytes();
  bytes.resize(constant.size_bytes);
  for (size_t at = 0; at + 4 <= bytes.size(); at += 4) {
    const auto bits = load<uint32_t>(bytes, at);
    store<uint32_t>(bytes, at, bits == 0 ? 0x3F800000 : bits ^ 0x00400000);
  }
  for (const Relocation& relocation : constant.relocations) store<uint64_t>(bytes, relocation.at, 0);
  constant.initial = Blob{std::move(bytes)};
}

void change_constant(const fs::path& model_path, const fs::path& changed_path) {
  ProgramFile model = read_program_file(model_path);
  const Digest hash = model.model_hash.value();
  read_cases(cases_path(model_path), hash, model.program);
  change_values(largest_constant(model.program));
  write_model(model.program, hash, changed_path, {.external_data = model.sizes.external_bytes > 0});
}

void run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "index") return print_index(words[1]);
  if (words.size() == 3 && words[0] == "change-constant") return change_constant(words[1], words[2]);
  if (words.size() == 4 && words[0] == "set-index") return set_index(words[1], words[2], words[3]);
  throw Error{
      {.summary = "usage: leapp_file_tool index FILE | set-index FILE JSON OUT | change-constant MODEL OUT"}};
}

}  // namespace
}  // namespace leapp

int main(int count, char** words) {
  try {
    leapp::run({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(leapp::ExitCode::kBadInput);
  }
}
