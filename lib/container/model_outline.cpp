#include "container/model_outline.h"

#include "base/shared_file.h"
#include "container/wire.h"

namespace leapp {
namespace {

struct Reference {
  uint64_t offset = 0;
  uint64_t size_bytes = 0;
};

/// The messages that lie between a model and a bundle.
enum class Level { kModel, kGraph, kTensor };

void append_varint(Bytes& message, uint64_t value) {
  for (; value >= 0x80; value >>= 7) message.push_back(static_cast<std::byte>(value | 0x80));
  message.push_back(static_cast<std::byte>(value));
}

/// A field with no bytes is written as an integer, which a WireReader gives back in the same way.
void append_field(Bytes& message, const WireField& field) {
  constexpr uint64_t kDelimited = 2;
  append_varint(message, field.number << 3 | (field.bytes.empty() ? 0 : kDelimited));
  append_varint(message, field.bytes.empty() ? field.integer : field.bytes.size());
  message.insert(message.end(), field.bytes.begin(), field.bytes.end());
}

Bytes outline_message(const SharedBytes& model, ByteSpan message, Level level, const std::string& name) {
  Bytes outline;
  Bytes buffer;
  for (WireReader reader{message, name, &model}; const auto field = reader.next();) {
    const uint64_t number = field->number;
    if (field->bytes.empty()) {
      append_field(outline, *field);
    } else if (level == Level::kModel && number == kModelGraph) {
      append_field(outline, {number, 0, outline_message(model, field->bytes, Level::kGraph, name)});
    } else if (level == Level::kGraph && number == kGraphInitializer) {
      append_field(outline, {number, 0, outline_message(model, field->bytes, Level::kTensor, name)});
    } else if (level == Level::kTensor && number == kTensorRawData) {
      const Reference reference{static_cast<uint64_t>(field->bytes.data() - model.bytes.data()),
                                field->bytes.size()};
      append_field(outline, {number, 0, std::as_bytes(std::span{&reference, 1})});
    } else if (level != Level::kTensor || number == kTensorName || number == kTensorExternalData) {
      append_field(outline, {number, 0, read_part(model, field->bytes, buffer)});
    }
  }
  return outline;
}

}  // namespace

Bytes outline_of(const SharedBytes& model, const std::string& name) {
  Bytes outline = outline_message(model, model.bytes, Level::kModel, name);
  require_unchanged(model);
  return outline;
}

SharedBytes referenced_data(const SharedBytes& model, ByteSpan reference) {
  if (reference.empty()) return {};
  const auto [offset, size_bytes] = load<Reference>(reference, 0);
  return {model.bytes.subspan(offset, size_bytes), model.owner};
}

}  // namespace leapp
