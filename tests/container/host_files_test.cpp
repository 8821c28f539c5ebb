#include "container/cases_file.h"
#include "container/runtime_metadata.h"
#include "container/sample_program.h"
#include "support/problem.h"
#include "support/written.h"
#include "tensor/safetensors.h"

namespace leapp {
namespace {

constexpr Digest kHash{1, 2};

Safetensors parsed(const std::string& file) { return read_safetensors(file_of(file), "the file"); }

Safetensors cases_of(const Program& program) {
  return parsed(written_by([&](const ByteSink& sink) { write_cases(program, kHash, sink); }));
}

Program with_cases(Program program, const Safetensors& cases, const Digest& hash = kHash) {
  const TemporaryFolder folder;
  write_file(folder.path() / "cases",
             bytes_of(written_by([&](const ByteSink& sink) { write_safetensors(cases, sink); })));
  read_cases(folder.path() / "cases", hash, program);
  return program;
}

}  // namespace

TEST_CASE("runtime_metadata leaves out pruned inputs, masks pruned outputs and pairs state") {
  ProgramBuilder builder;
  builder.region().ports.add({.name = "old", .role = PortRole::kState, .pruned = true});
  builder.state("h", floats(2));
  CHECK(
      runtime_metadata(builder.region()) ==
      R"({"inputs":[{"dtype":"float32","logical_index":1,"name":"h_in","num_bytes":8,"shape":[2]}],)"
      R"("outputs":[{"dtype":"uint8","logical_index":0,"mask":false,"name":"old_out","num_bytes":1,"shape":[]},)"
      R"({"dtype":"float32","logical_index":1,"mask":true,"name":"h_out","num_bytes":8,"shape":[2]}],)"
      R"("schema_version":1,"state":[{"input":"h_in","output":"h_out"}]})");
}

TEST_CASE("a state's tensors give way to ports with their names") {
  ProgramBuilder builder;
  builder.state("h");
  builder.input("h_in");
  const NodeTensors tensors = node_tensors(builder.region());
  CHECK(tensors.inputs.at(0).name == "h_in_2");
  CHECK(tensors.inputs.at(1).name == "h_in");
  CHECK(tensors.outputs.at(0).name == "h_out");
}

TEST_CASE("the files beside a model take its stem") {
  CHECK(cases_path("a/m.v2.onnx") == "a/m.v2.cases.safetensors");
  CHECK(cases_path("a/m.v2") == "a/m.v2.cases.safetensors");
  CHECK(initial_values_path("m") == "m_initial_values.safetensors");
}

TEST_CASE("cases round-trip") {
  Program program = two_policies();
  program.regions.back().cases.back().call = 17;
  const Safetensors cases = cases_of(program);
  CHECK(cases.tensors.at("1/right/action").data == blob_of<int64_t>({-1}));
  CHECK(cases.tensors.at("0/left/h_out").data == blob_of<float>({5, 6, 7, 8}));
  CHECK(with_cases(without_cases(program), cases) == program);
}

TEST_CASE("missing, empty, foreign and incomplete cases are refused") {
  Program program = without_cases(policy_program());
  const auto check_refused = [&](const Safetensors& cases, const std::string& words,
                                 const Digest& hash = kHash) {
    check_fails(ExitCode::kBadInput, words, [&] { with_cases(program, cases, hash); });
  };
  check_fails(ExitCode::kBadInput, "does not exist", [&] { read_cases("no/such/file", kHash, program); });
  check_refused({}, "names no model");
  check_refused(cases_of(program), "no case of region 'policy'");
  Safetensors cases = cases_of(policy_program());
  check_refused(cases, "another model's", {3, 4});
  cases.metadata["calls/policy"] = "1";
  check_refused(cases, "belongs to no case");
  cases.metadata["calls/policy"] = "1,x";
  check_refused(cases, "malformed");
  cases.metadata["calls/policy"] = "1,2,3";
  check_refused(cases, "lacks the tensor '2/policy/obs'");
  cases.tensors.at("0/policy/obs").type.shape = {2, 2};
  check_refused(cases, "is float32[2,2], and the port is float32[4]");
}

TEST_CASE("initial values are whole tensors, with the zeros that a buffer leaves out") {
  ProgramBuilder builder{"policy"};
  builder.state("h", floats(3), blob_of<float>({1, 2, 3}));
  builder.state("long", floats(40'000), blob_of<float>({1, 2, 3}));
  std::vector<float> padded{1, 2, 3};
  padded.resize(40'000);
  const Safetensors file =
      parsed(written_by([&](const ByteSink& sink) { write_initial_values(builder.build(), kHash, sink); }));
  CHECK(file.tensors == std::map<std::string, Tensor>{{"policy/h_in", {floats(3), blob_of<float>({1, 2, 3})}},
                                                      {"policy/long_in", {floats(40'000), blob_of(padded)}}});
}

}  // namespace leapp
