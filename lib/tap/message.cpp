#include "tap/message.h"

namespace leapp::tap {
namespace {

class Encoder {
 public:
  void add_number(uint64_t value) { append(std::as_bytes(std::span{&value, 1})); }

  void add_bytes(ByteSpan bytes) {
    add_number(bytes.size());
    append(bytes);
  }

  void add_text(const std::string& text) { add_bytes(bytes_of(text)); }

  Bytes take() { return std::move(bytes_); }

 private:
  void append(ByteSpan bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

  Bytes bytes_;
};

void require_sound(bool condition) {
  if (condition) return;
  throw Error{{.code = ExitCode::kProgramFailed,
               .summary = "cannot read the program's calls",
               .cause = "the memory that the program shares with leapp was overwritten",
               .remedy = "run the program under a memory checker to find the stray write"}};
}

class Decoder {
 public:
  explicit Decoder(ByteSpan bytes) : rest_(bytes) {}

  uint64_t number() { return load<uint64_t>(take(sizeof(uint64_t)), 0); }

  template <typename Enum>
  Enum enumerator(Enum last) {
    const uint64_t value = number();
    require_sound(value <= static_cast<uint64_t>(last));
    return static_cast<Enum>(value);
  }

  Bytes bytes() {
    const ByteSpan value = take(number());
    return {value.begin(), value.end()};
  }

  std::string text() { return std::string{text_of(take(number()))}; }

 private:
  ByteSpan take(uint64_t size_bytes) {
    require_sound(size_bytes <= rest_.size());
    return std::exchange(rest_, rest_.subspan(size_bytes)).first(size_bytes);
  }

  ByteSpan rest_;
};

MarkedPort decode_port(Decoder& decoder) {
  MarkedPort port{.name = decoder.text(), .role = decoder.enumerator(PortRole::kState)};
  const std::optional<Dtype> dtype = dtype_of_code(static_cast<int64_t>(decoder.number()));
  require_sound(dtype.has_value());
  port.type.dtype = dtype.value_or(Dtype::kUint8);
  for (uint64_t axes = decoder.number(); axes > 0; --axes)
    port.type.shape.push_back(static_cast<int64_t>(decoder.number()));
  require_sound(port.type.is_valid());
  port.before = decoder.bytes();
  port.after = decoder.bytes();
  port.is_generator = decoder.number() != 0;
  require_sound(port.before.size() == (port.role == PortRole::kOutput ? 0 : port.type.size_bytes()));
  require_sound(port.after.size() == (port.role == PortRole::kInput ? 0 : port.type.size_bytes()));
  return port;
}

}  // namespace

Bytes encode(const Message& message) {
  Encoder encoder;
  encoder.add_number(static_cast<uint64_t>(message.kind));
  encoder.add_text(message.region);
  encoder.add_number(message.call);
  encoder.add_number(static_cast<uint64_t>(message.problem.code));
  encoder.add_text(message.problem.summary);
  encoder.add_text(message.problem.cause);
  encoder.add_text(message.problem.remedy);
  encoder.add_number(message.ports.size());
  for (const MarkedPort& port : message.ports) {
    encoder.add_text(port.name);
    encoder.add_number(static_cast<uint64_t>(port.role));
    encoder.add_number(static_cast<uint64_t>(port.type.dtype));
    encoder.add_number(port.type.shape.size());
    for (const int64_t extent : port.type.shape) encoder.add_number(static_cast<uint64_t>(extent));
    encoder.add_bytes(port.before);
    encoder.add_bytes(port.after);
    encoder.add_number(port.is_generator ? 1 : 0);
  }
  return encoder.take();
}

Message decode(ByteSpan bytes) {
  Decoder decoder{bytes};
  Message message{.kind = decoder.enumerator(Message::Kind::kFailure),
                  .region = decoder.text(),
                  .call = decoder.number()};
  message.problem = {decoder.enumerator(ExitCode::kProgramFailed), decoder.text(), decoder.text(),
                     decoder.text()};
  for (uint64_t ports = decoder.number(); ports > 0; --ports) message.ports.push_back(decode_port(decoder));
  return message;
}

}  // namespace leapp::tap
