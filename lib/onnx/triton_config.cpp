// Shapes are fixed, so no model batches. Triton allows such a model neither empty `dims` nor an empty
// `reshape`: a scalar is `dims: [1]`, which its ONNX Runtime backend matches to a value of rank 0.

#include "onnx/triton_config.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "container/model_values.h"
#include "container/runtime_metadata.h"
#include "program/names.h"

namespace leapp {
namespace {

/// Triton's own limit of a second would end an episode at the first pause.
constexpr uint64_t kIdleMicroseconds = 600'000'000;

/// For each instance. The other strategy, `direct`, would serve one sequence and keep the rest waiting.
constexpr int kSequenceCount = 256;

/// A string of protobuf's text format, in ASCII.
std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool plain = code >= ' ' && code <= '~' && code != '"' && code != '\\';
    quoted += plain ? std::string{letter} : formatted("\\{:03o}", code);
  }
  return quoted + '"';
}

std::string dtype_text(Dtype dtype) {
  if (dtype == Dtype::kBfloat16) return "TYPE_BF16";
  if (is_floating(dtype)) return formatted("TYPE_FP{}", 8 * size_of(dtype));
  std::string name{name_of(dtype)};
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return "TYPE_" + name;
}

std::string type_text(const TensorType& type) {
  std::vector<std::string> extents;
  for (const int64_t extent : type.shape.empty() ? Shape{1} : type.shape) {
    extents.push_back(std::to_string(extent));
  }
  return formatted("data_type: {} dims: [{}]", dtype_text(type.dtype), joined(extents));
}

Error unservable(std::string cause, std::string remedy) {
  return Error{{.code = ExitCode::kRefused,
                .summary = "cannot describe the model to Triton",
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

/// Triton's core ignores the pairs in the configuration: it copies the K-th state output, in the order of the
/// names, to the K-th state input (SequenceStates::OutputState in sequence_state.cc). If that would cross the
/// values, this gives the inputs names that sort as their outputs do. Clients never see a state input.
std::map<std::string, std::string> names_in_output_order(const ModelValues& values) {
  std::map<std::string, std::string> input_of;
  for (const auto& [input, output] : values.pairs)
    input_of[values.outputs[output].name] = values.inputs[input].name;
  if (std::ranges::is_sorted(input_of, {}, [](const auto& pair) { return pair.second; })) return {};
  std::set<std::string> taken;
  for (const NodeValues& node : values.nodes) {
    taken.insert(node.inputs.begin(), node.inputs.end());
    taken.insert(node.outputs.begin(), node.outputs.end());
    taken.insert(node.bundle);
  }
  const size_t digits = std::to_string(input_of.size()).size();
  std::map<std::string, std::string> names;
  for (const auto& [output, input] : input_of)
    names.emplace(input, claim_name(formatted("state{:0{}}_{}", names.size(), digits, input), taken));
  return names;
}

class ConfigWriter {
 public:
  ConfigWriter(const Program& program, TritonBackend backend)
      : program_(program), values_(model_values(program)), python_(backend == TritonBackend::kPython) {
    if (python_) return;
    renamed_inputs_ = names_in_output_order(values_);
    for (ModelValue& input : values_.inputs) {
      if (renamed_inputs_.contains(input.name)) input.name = renamed_inputs_.at(input.name);
    }
  }

  const std::map<std::string, std::string>& renamed_inputs() const { return renamed_inputs_; }

  std::string inputs() const {
    std::string text;
    for (size_t index = 0; index < values_.inputs.size(); ++index) {
      const ModelValue& input = values_.inputs[index];
      if (type_of(input).element_count() == 0) {
        throw unservable(formatted("'{}' has no elements, and Triton has no such tensors", input.name),
                         "leave it out of the markers");
      }
      if (std::ranges::count(values_.pairs, index, &ValuePair::input) == 0) text += entry("input", input);
    }
    // Given no inputs, the ONNX Runtime backend lists all of the graph's itself. It then counts each state
    // twice and refuses the model. An optional input prevents that, and is not counted.
    if (text.empty() && !python_ && !values_.inputs.empty())
      return entry("input", values_.inputs.front(), " optional: true");
    return text;
  }

  /// The ONNX Runtime backend can store a scalar state only if that is an output too.
  std::string outputs() const {
    std::string text;
    for (const ModelValue& output : values_.outputs) {
      const Port& port = port_at(program_, output.port);
      const bool result = port.role == PortRole::kOutput && port.origin == PortOrigin::kDeclared;
      const bool listed = result || (!python_ && port.type.shape.empty());
      if (listed && port.type.element_count() != 0) text += entry("output", output);
    }
    return text;
  }

  /// The Python backend cannot update Triton's own state, so there leapp_cuda keeps that of each sequence.
  std::string sequences(std::vector<TritonState>& initial_states) const {
    if (values_.pairs.empty()) return "";
    std::string text = formatted(
        "sequence_batching {{\n  max_sequence_idle_microseconds: {}\n  oldest {{ max_candidate_sequences: {} "
        "}}\n",
        kIdleMicroseconds, kSequenceCount);
    if (!python_) {
      for (const ValuePair& pair : values_.pairs) text += state(pair, initial_states);
    }
    return text + "}\n";
  }

  /// What may keep some releases of the server from running the model.
  std::vector<std::string> warnings() const {
    if (python_) return {};
    for (const auto* values : {&values_.inputs, &values_.outputs}) {
      for (const ModelValue& value : *values) {
        if (type_of(value).dtype != Dtype::kBfloat16) continue;
        return {formatted(
            "'{}' is bfloat16, which Triton's ONNX Runtime backend takes only from release 26.03; for an "
            "older server, use --triton-backend python",
            full_name(program_, value.port))};
      }
    }
    return {};
  }

 private:
  const TensorType& type_of(const ModelValue& value) const { return port_at(program_, value.port).type; }

  std::string entry(std::string_view field, const ModelValue& value, std::string_view extra = "") const {
    return formatted("{} {{ name: {} {}{} }}\n", field,
                     literal(python_ ? full_name(program_, value.port) : value.name),
                     type_text(type_of(value)), extra);
  }

  std::string state(const ValuePair& pair, std::vector<TritonState>& initial_states) const {
    const ModelValue& input = values_.inputs[pair.input];
    const std::string& output = values_.outputs[pair.output].name;
    if (std::ranges::count(values_.pairs, pair.output, &ValuePair::output) > 1) {
      throw unservable(
          formatted("'{}' feeds back to several inputs, and Triton keeps it for only one", output),
          "use --triton-backend python");
    }
    const std::string file_name = formatted("{}.bin", initial_states.size());
    initial_states.push_back({file_name, initial_value(program_, input.port)});
    return formatted(
        "  state {{\n    input_name: {0}\n    output_name: {1}\n    {2}\n"
        "    initial_state {{ name: {0} {2} data_file: {3} }}\n  }}\n",
        literal(input.name), literal(output), type_text(type_of(input)), literal(file_name));
  }

  const Program& program_;
  ModelValues values_;
  bool python_;
  std::map<std::string, std::string> renamed_inputs_;
};

}  // namespace

std::string_view name_of(TritonBackend backend) {
  return backend == TritonBackend::kPython ? "python" : "onnxruntime";
}

TritonConfig triton_config(const Program& program, TritonBackend backend, const std::string& adapter) {
  const ConfigWriter writer{program, backend};
  TritonConfig config{.text = formatted("backend: {}\nmax_batch_size: 0\n", literal(name_of(backend)))};
  if (backend == TritonBackend::kOnnxRuntime) {
    config.text += formatted("model_operations {{ op_library_filename: {} }}\n", literal(adapter));
  }
  config.text += writer.inputs() + writer.outputs() + writer.sequences(config.initial_states);
  config.renamed_inputs = writer.renamed_inputs();
  config.warnings = writer.warnings();
  return config;
}

}  // namespace leapp
