#include <fstream>

#include "container/cases_file.h"
#include "container/program_file.h"
#include "container/sample_program.h"
#include "fuzz/outcome.h"
#include "fuzz/targets.h"
#include "program/check.h"
#include "support/written.h"
#include "tensor/npy.h"
#include "tensor/safetensors.h"

namespace leapp::fuzz {
namespace {

template <typename Read, typename Write>
void read_and_rewrite(ByteSpan input, Read read, Write write) {
  const auto value = read({input}, "the input");
  const auto reads_back = [&] {
    const std::string again = written_by([&](const ByteSink& sink) { write(value, sink); });
    expect(read(file_of(again), "the copy") == value, "tensors are written as they are");
  };
  expect(succeeds(reads_back), "tensors that were read can be written and read again");
}

/// Takes the input for the cases of two_policies.
void read_as_cases(ByteSpan input) {
  static const TemporaryFolder kFolder;
  static const Program kProgram = two_policies();
  static const Digest kHash = hash_program(kProgram);
  const std::filesystem::path path = kFolder.path() / "cases";
  // Truncating the last one instead would make the file system flush it.
  std::filesystem::remove(path);
  std::ofstream{path, std::ios::binary} << text_of(input);
  Program program = kProgram;
  if (!succeeds([&] { read_cases(path, kHash, program); })) return;
  expect(succeeds([&] { check_program(program); }), "cases that were read fit their program");
}

}  // namespace

void npy_target(ByteSpan input) { read_and_rewrite(input, read_npy, write_npy); }

void safetensors_target(ByteSpan input) {
  const auto read = [](const SharedBytes& file, const std::string& name) {
    return read_safetensors(file, name);
  };
  read_and_rewrite(input, read, write_safetensors);
  read_as_cases(input);
}

}  // namespace leapp::fuzz
