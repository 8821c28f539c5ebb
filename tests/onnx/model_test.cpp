#include <onnx/onnx_pb.h>

#include <set>

#include "container/cases_file.h"
#include "container/program_file.h"
#include "container/sample_program.h"
#include "onnx/check_model.h"
#include "onnx/write_model.h"
#include "passes/prune.h"
#include "passes/removed.h"
#include "support/problem.h"
#include "support/written.h"

namespace leapp {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

std::string contents(const fs::path& path) { return std::string{text_of(map_file(path).bytes)}; }

template <typename Values>
Names names_of(const Values& values) {
  Names names;
  for (const auto& value : values) names.push_back(value.name());
  return names;
}

struct Export {
  TemporaryFolder folder;
  fs::path path = folder.path() / "m.onnx";

  /// Reads and checks all of it, as `validate --static` does.
  ProgramFile read() const {
    ProgramFile file = read_program_file(path);
    verify_blobs(file.program);
    check_model(path, file.program);
    return file;
  }

  onnx::ModelProto parse() const {
    onnx::ModelProto model;
    REQUIRE(model.ParseFromString(contents(path)));
    return model;
  }

  Names listing() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator{folder.path()}) names.insert(entry.path().filename());
    return {names.begin(), names.end()};
  }

  /// Checks that a model is refused after `edit` has changed its graph.
  template <typename Edit>
  void check_edit(const std::string& words, Edit edit, const ModelOptions& options = {}) const {
    write_model(two_policies(), path, options);
    onnx::ModelProto model = parse();
    edit(*model.mutable_graph());
    write_file(path, bytes_of(model.SerializeAsString()));
    check_fails(ExitCode::kBadInput, words, [&] { read(); });
  }
};

}  // namespace

TEST_CASE_FIXTURE(Export, "a model and its cases round-trip, with the bundles inside or outside") {
  for (const Program& program : {policy_program(), two_policies()}) {
    for (const bool external : {false, true}) {
      const WrittenModel written = write_model(program, path, {.external_data = external});
      ProgramFile file = read();
      CHECK(file.kind == FileKind::kModel);
      CHECK(file.model_hash == written.model_hash);
      CHECK(file.program == without_cases(program));
      CHECK(written.external_data.has_value() == external);
      CHECK((file.sizes.external_bytes > 0) == external);
      CHECK(written.model.size_bytes == fs::file_size(path));
      read_cases(written.cases.path, written.model_hash, file.program);
      CHECK(file.program == program);

      // Protobuf itself orders the fields otherwise.
      write_file(path, bytes_of(parse().SerializeAsString()));
      CHECK(read().program == without_cases(program));
    }
  }
}

TEST_CASE_FIXTURE(Export, "the node takes its ports and then its bundle, which is no graph input") {
  write_model(policy_program(), path);
  const onnx::ModelProto model = parse();
  const onnx::GraphProto& graph = model.graph();
  CHECK(model.ir_version() == 8);
  CHECK(graph.node(0).domain() + "::" + graph.node(0).op_type() == "com.nvidia.warp::WrpRunner");
  CHECK(Names{graph.node(0).input().begin(), graph.node(0).input().end()} == Names{"obs", "h_in", "bundle"});
  CHECK(names_of(graph.input()) == Names{"obs", "h_in"});
  CHECK(names_of(graph.output()) == Names{"h_out", "action"});
  CHECK(graph.output(1).type().tensor_type().elem_type() == onnx::TensorProto::INT64);
  CHECK(graph.output(1).type().tensor_type().has_shape());
  CHECK(graph.initializer(0).raw_data().starts_with("LEAPPBND"));
}

TEST_CASE_FIXTURE(Export, "a model may have no input, and a port called bundle") {
  ProgramBuilder builder;
  builder.input("unused");
  builder.fill(builder.output("bundle"));
  const Program program = prune(builder.build(), {}).program;
  write_model(program, path);
  CHECK(read().program == program);
  CHECK(parse().graph().input().empty());
  CHECK(names_of(parse().graph().output()) == Names{"bundle"});
  CHECK(names_of(parse().graph().initializer()) == Names{"bundle_2"});
}

TEST_CASE_FIXTURE(Export, "a region may have all of its ports pruned") {
  const Program program = forget_removed(prune(two_policies(), {.keep = {"right/action"}}).program);
  const WrittenModel written = write_model(program, path);
  ProgramFile file = read();
  read_cases(written.cases.path, written.model_hash, file.program);
  CHECK(file.program == program);
}

TEST_CASE_FIXTURE(Export, "the bundles move out, page-aligned, exactly when the model would pass its limit") {
  const uint64_t size = write_model(two_policies(), path).model.size_bytes;
  const std::string first = contents(path);
  CHECK(!write_model(two_policies(), path, {.inline_limit_bytes = size}).external_data);
  CHECK(contents(path) == first);
  CHECK(write_model(two_policies(), path, {.inline_limit_bytes = size - 1}).external_data);
  const onnx::TensorProto second = parse().graph().initializer(1);
  CHECK(second.external_data(0).value() == "m.onnx.data");
  CHECK(second.external_data(1).value() == "65536");
}

TEST_CASE_FIXTURE(Export, "an export removes what an earlier one left, and nothing else") {
  const Names all{"m.cases.safetensors", "m.onnx", "m.onnx.data", "m_initial_values.safetensors"};
  write_model(policy_program(), path, {.external_data = true});
  CHECK(listing() == all);
  write_model(program_with(noise(8)), path);
  CHECK(listing() == Names{"m.cases.safetensors", "m.onnx"});
  write_file(folder.path() / all[2], bytes_of("mine"));
  write_file(folder.path() / all[3], bytes_of("mine"));
  write_model(program_with(noise(8)), path);
  CHECK(contents(folder.path() / all[2]) == "mine");
  CHECK(contents(folder.path() / all[3]) == "mine");
}

TEST_CASE_FIXTURE(Export, "the data file of a renamed model is not removed") {
  write_model(policy_program(), path, {.external_data = true});
  fs::rename(path, folder.path() / "old.onnx");
  write_model(program_with(noise(8)), path);
  CHECK(read_program_file(folder.path() / "old.onnx").program == without_cases(policy_program()));
}

TEST_CASE_FIXTURE(Export, "a failed export leaves the older files as they were") {
  write_model(program_with(noise(8)), path);
  const std::string before = contents(path) + contents(cases_path(path));
  std::string trace = written_by([](const ByteSink& sink) { write_trace(policy_program(), sink); });
  trace[trace.find(text_of(noise(64).bytes()))] ^= 1;
  const Program damaged = read_program_file(file_of(trace), "the trace").program;
  check_fails(ExitCode::kBadInput, "checksum", [&] { write_model(damaged, path); });
  CHECK(listing() == Names{"m.cases.safetensors", "m.onnx"});
  CHECK(contents(path) + contents(cases_path(path)) == before);
  check_fails(ExitCode::kBadInput, "it is a folder", [&] { write_model(policy_program(), folder.path()); });
}

TEST_CASE_FIXTURE(Export, "a model is read from memory, given its path if its data is external") {
  write_model(policy_program(), path);
  CHECK(read_program_file(file_of(contents(path)), "it").program == without_cases(policy_program()));
  write_model(policy_program(), path, {.external_data = true});
  CHECK(read_program_file(file_of(contents(path)), "it", path).program == without_cases(policy_program()));
  check_fails(ExitCode::kBadInput, "by its path", [&] { read_program_file(file_of(contents(path)), "it"); });
  fs::resize_file(path.string() + ".data", 100);
  check_fails(ExitCode::kBadInput, "cut short", [&] { read(); });
  fs::remove(path.string() + ".data");
  check_fails(ExitCode::kBadInput, "m.onnx.data', is missing", [&] { read(); });
}

TEST_CASE_FIXTURE(Export,
                  "a cut model is refused, and a flipped bit is refused or leaves the program as it was") {
  const Program program = program_with(noise(8));
  write_model(program, path);
  const std::string model = contents(path);
  for (size_t at = 0; at < model.size(); ++at) {
    CAPTURE(at);
    check_fails(ExitCode::kBadInput, "cannot read",
                [&] { read_program_file(file_of(model.substr(0, at)), "it"); });
    std::string flipped = model;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    try {
      const Program found = read_program_file(file_of(flipped), "it").program;
      verify_blobs(found);
      check_model(file_of(flipped), "it", found);
      CHECK(found == program);
      CHECK(at < model.find("LEAPPBND"));
    } catch (const Error& error) {
      CHECK(error.problem().code == ExitCode::kBadInput);
    }
  }
}

TEST_CASE_FIXTURE(Export, "a graph that is not what export wrote is refused") {
  using Graph = onnx::GraphProto;
  check_edit("NVIDIA's LEAPP", [](Graph& graph) { graph.mutable_initializer(0)->set_raw_data("WRPB...."); });
  check_edit("with no com.nvidia.warp::WrpRunner node", [](Graph& graph) { graph.clear_node(); });
  check_edit("a node of type 'Relu'", [](Graph& graph) { graph.add_node()->set_op_type("Relu"); });
  check_edit("one whole export", [](Graph& graph) { graph.mutable_node()->RemoveLast(); });
  check_edit("not an initializer", [](Graph& graph) { graph.clear_initializer(); });
  check_edit("runtime_metadata",
             [](Graph& graph) { graph.mutable_node(1)->mutable_attribute(0)->set_s("{}"); });
  check_edit("the ONNX checker says", [](Graph& graph) { graph.clear_name(); });
  check_edit("graph's outputs are", [](Graph& graph) { graph.mutable_output()->RemoveLast(); });
  check_edit("'left/obs' int8[4]", [](Graph& graph) {
    graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::INT8);
  });
  check_edit("in their order",
             [](Graph& graph) { graph.mutable_node(0)->mutable_input()->SwapElements(0, 1); });
  check_edit("its own length", [](Graph& graph) { graph.mutable_initializer(0)->set_dims(0, 5); });
}

TEST_CASE_FIXTURE(Export, "external data must lie within the model's folder and within its file") {
  const auto check_entry = [&](int index, const std::string& value, const std::string& words) {
    check_edit(words,
               [&](onnx::GraphProto& graph) {
                 graph.mutable_initializer(1)->mutable_external_data(index)->set_value(value);
               },
               {.external_data = true});
  };
  check_entry(0, path.string() + ".data", "not within its folder");
  check_entry(0, "../" + folder.path().filename().string() + "/m.onnx.data", "not within its folder");
  check_entry(1, "18446744073709551615", "cut short");
  check_entry(1, "-1", "not a number");
  check_entry(2, "1152921504606846976", "cut short");
}

}  // namespace leapp
