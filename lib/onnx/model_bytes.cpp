#include "onnx/model_bytes.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "container/wire.h"

namespace leapp {
namespace {

onnx::TensorProto bundle_tensor(const onnx::NodeProto& node, uint64_t size_bytes) {
  onnx::TensorProto tensor;
  tensor.set_name(*node.input().rbegin());
  tensor.set_data_type(onnx::TensorProto::UINT8);
  tensor.add_dims(static_cast<int64_t>(size_bytes));
  return tensor;
}

/// The tag and the length with which a string or a message starts.
std::string field_start(uint32_t number, uint64_t size_bytes) {
  using Stream = google::protobuf::io::CodedOutputStream;
  constexpr uint32_t kDelimited = 2;
  std::array<uint8_t, 16> bytes{};
  uint8_t* end = Stream::WriteTagToArray(number << 3 | kDelimited, bytes.data());
  end = Stream::WriteVarint64ToArray(size_bytes, end);
  return {bytes.data(), end};
}

std::string varint(uint64_t value) { return field_start(0, value).substr(1); }

/// `path` has the number of the field to go into at each level.
std::string with_sizes_at(ByteSpan message, std::span<const int> path, const std::string& name) {
  if (path.empty()) return std::to_string(message.size());
  std::string result;
  const std::byte* copied = message.data();
  for (WireReader reader{message, name}; const auto field = reader.next();) {
    if (std::cmp_not_equal(field->number, path.front()) || field->bytes.empty()) continue;
    // Only the last byte of a varint lacks the top bit, so the tag's marks where the length starts.
    const std::byte* length = field->bytes.data() - 1;
    while (length[-1] >= std::byte{0x80}) --length;
    const std::string inner = with_sizes_at(field->bytes, path.subspan(1), name);
    result.append(text_of(ByteSpan{copied, length})).append(varint(inner.size())).append(inner);
    copied = std::to_address(field->bytes.end());
  }
  return result.append(text_of(ByteSpan{copied, std::to_address(message.end())}));
}

}  // namespace

// Protobuf would want every bundle in a string, and then copy it. Fields may come in any order, so the
// library serialises the rest and the bundles follow. That also puts the graph last, so any truncation falls
// within it.
InlineModel::InlineModel(onnx::ModelProto model, std::span<const BundlePlace> places) {
  const std::string graph = model.graph().SerializeAsString();
  for (const onnx::NodeProto& node : model.graph().node()) {
    const BundlePlace& place = places[parts_.size()];
    const std::string tensor = bundle_tensor(node, place.size_bytes).SerializeAsString() +
                               field_start(onnx::TensorProto::kRawDataFieldNumber, place.size_bytes);
    parts_.push_back(
        {field_start(onnx::GraphProto::kInitializerFieldNumber, tensor.size() + place.size_bytes) + tensor,
         place});
  }
  const uint64_t initializer_bytes = size_bytes();
  model.clear_graph();
  start_ = model.SerializeAsString() +
           field_start(onnx::ModelProto::kGraphFieldNumber, graph.size() + initializer_bytes) + graph;
}

uint64_t InlineModel::size_bytes() const {
  uint64_t size = start_.size();
  for (const Part& part : parts_) size += part.start.size() + part.place.size_bytes;
  return size;
}

void InlineModel::write(ByteSpan data, const ByteSink& sink) const {
  sink(bytes_of(start_));
  for (const Part& part : parts_) {
    sink(bytes_of(part.start));
    sink(data.subspan(part.place.offset, part.place.size_bytes));
  }
}

std::string external_model(onnx::ModelProto model, std::span<const BundlePlace> places,
                           const std::string& location) {
  onnx::GraphProto& graph = *model.mutable_graph();
  for (const onnx::NodeProto& node : graph.node()) {
    const BundlePlace& place = places[graph.initializer_size()];
    onnx::TensorProto& tensor = *graph.add_initializer() = bundle_tensor(node, place.size_bytes);
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    const auto add_entry = [&](const char* key, const std::string& value) {
      onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    add_entry("location", location);
    add_entry("offset", std::to_string(place.offset));
    add_entry("length", std::to_string(place.size_bytes));
  }
  // The graph comes last here too.
  const std::string graph_bytes = graph.SerializeAsString();
  model.clear_graph();
  return model.SerializeAsString() + field_start(onnx::ModelProto::kGraphFieldNumber, graph_bytes.size()) +
         graph_bytes;
}

std::string with_sizes_for_bundles(ByteSpan model, const std::string& name) {
  constexpr std::array<int, 3> kPath{onnx::ModelProto::kGraphFieldNumber,
                                     onnx::GraphProto::kInitializerFieldNumber,
                                     onnx::TensorProto::kRawDataFieldNumber};
  return with_sizes_at(model, kPath, name);
}

onnx::ModelProto with_empty_bundles(onnx::ModelProto model) {
  for (const onnx::NodeProto& node : model.graph().node()) {
    *model.mutable_graph()->add_initializer() = bundle_tensor(node, 0);
  }
  return model;
}

}  // namespace leapp
