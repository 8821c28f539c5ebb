// The functions of libleapp_runtime.so that read a model's file. This program has no driver.

#include <doctest/doctest.h>
#include <leapp/runtime.h>
#include <onnx/onnx_pb.h>

#include <nlohmann/json.hpp>

#include "container/program_file.h"
#include "container/sample_program.h"
#include "onnx/write_model.h"

namespace leapp {
namespace {

using Json = nlohmann::json;
using OpenFile = std::unique_ptr<leapp_model_file, decltype(&leapp_model_file_close)>;

struct Exported {
  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "m.onnx";

  OpenFile open() const {
    leapp_model_file* file = nullptr;
    REQUIRE(leapp_model_file_open(path.c_str(), &file) == LEAPP_OK);
    return {file, leapp_model_file_close};
  }

  /// Writes a model of two regions, and then lets `edit` change that model.
  template <typename Edit>
  void write_edited(Edit edit) const {
    write_model(two_policies(), path);
    onnx::ModelProto model;
    REQUIRE(model.ParseFromString(std::string{text_of(map_file(path).bytes)}));
    edit(model);
    write_file(path, bytes_of(model.SerializeAsString()));
  }

  void check_refused(const std::string& words) const {
    leapp_model_file* file = nullptr;
    CHECK(leapp_model_file_open(path.c_str(), &file) == LEAPP_BAD_INPUT);
    CHECK(file == nullptr);
    const std::string message = leapp_last_error();
    CHECK_MESSAGE(message.find(words) != std::string::npos, message);
  }
};

TEST_CASE_FIXTURE(Exported, "the graph of one node names its values and its state") {
  write_model(policy_program(), path);
  Json graph = Json::parse(leapp_model_file_graph(open().get()));
  CHECK(graph["nodes"][0].erase("runtime_metadata") == 1);
  CHECK(graph == Json::parse(R"({
    "inputs": ["obs", "h_in"], "outputs": ["h_out", "action"], "state": [{"input": "h_in", "output": "h_out"}],
    "nodes": [{"name": "policy", "inputs": ["obs", "h_in"], "outputs": ["h_out", "action"],
               "state": [{"input": "h_in", "output": "h_out"}]}]})"));
}

TEST_CASE_FIXTURE(Exported, "each node has its own bundle, which outlasts the model's files") {
  for (const bool external : {false, true}) {
    write_model(two_policies(), path, {.external_data = external});
    const OpenFile file = open();
    std::filesystem::remove(path);
    std::filesystem::remove(path.string() + ".data");
    const Json graph = Json::parse(leapp_model_file_graph(file.get()));
    CHECK(graph["state"][1] == Json{{"input", "right/h_in"}, {"output", "right/h_out"}});
    size_t size_bytes = 0;
    for (size_t index = 0; index < 2; ++index) {
      const Json& node = graph["nodes"][index];
      const auto* data =
          static_cast<const std::byte*>(leapp_model_file_bundle(file.get(), index, &size_bytes));
      const Program program = read_node_program({{data, size_bytes}}, node["runtime_metadata"]);
      CHECK(program.regions.front().name == node["name"].get<std::string>());
    }
    CHECK(leapp_model_file_bundle(file.get(), 2, &size_bytes) == nullptr);
    CHECK(size_bytes == 0);
  }
}

TEST_CASE_FIXTURE(Exported, "a graph whose parts do not fit together is refused") {
  using Model = onnx::ModelProto;
  write_edited([](Model& model) { model.mutable_graph()->mutable_node(1)->set_input(0, "other"); });
  check_refused("the value 'other', which nothing gives");
  write_edited([](Model& model) { model.mutable_graph()->mutable_output(1)->set_name("other"); });
  check_refused("the value 'other', which nothing gives");
  write_edited([](Model& model) { model.mutable_graph()->mutable_output()->DeleteSubrange(0, 1); });
  check_refused("the value 'left/h_out', which nothing gives");
  write_edited([](Model& model) { model.mutable_graph()->mutable_node(0)->add_output("other"); });
  check_refused("does not describe its inputs and outputs");
  write_edited([](Model& model) { model.mutable_metadata_props(0)->set_value("[{"); });
  check_refused("not an ONNX model");
  write_edited([](Model& model) { model.mutable_graph()->mutable_node(0)->set_name("\xff"); });
  check_refused("not an ONNX model");
}

TEST_CASE_FIXTURE(Exported, "a missing file and null arguments are refused") {
  check_refused("No such file");
  leapp_model_file* file = nullptr;
  CHECK(leapp_model_file_open(nullptr, &file) == LEAPP_BAD_INPUT);
  CHECK(leapp_model_file_open(path.c_str(), nullptr) == LEAPP_BAD_INPUT);
  CHECK(leapp_model_file_graph(nullptr) == nullptr);
  CHECK(leapp_model_file_bundle(nullptr, 0, nullptr) == nullptr);
  leapp_model_file_close(nullptr);
}

}  // namespace
}  // namespace leapp
