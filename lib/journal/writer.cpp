#include "journal/writer.h"

#include <unistd.h>

#include <array>

#include "journal/layout.h"

namespace leapp::journal {
namespace {

class Encoder {
 public:
  explicit Encoder(Writer& writer) : writer_(writer) {}

  const Bytes& bytes() const { return bytes_; }

  template <typename... Values>
  void each(const Values&... values) {
    (put(values), ...);
  }

 private:
  void raw(ByteSpan bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_scalar_v<Value>) {
      raw(std::as_bytes(std::span{&value, 1}));
    } else {
      members(*this, value);
    }
  }

  void put_sized(ByteSpan bytes) {
    put(uint64_t{bytes.size()});
    raw(bytes);
  }

  void put(const Bytes& bytes) { put_sized(bytes); }
  void put(const std::string& text) { put_sized(bytes_of(text)); }

  void put(const Blob& blob) { put(writer_.keep(blob).digest()); }

  template <typename Item>
  void put(const std::vector<Item>& items) {
    put(uint64_t{items.size()});
    for (const Item& item : items) put(item);
  }

  template <typename Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  template <typename Value>
  void put(const Shared<Value>& shared) {
    put(*shared);
  }
  void put(const SharedText& text) { put(*text); }

  template <typename Member>
  void put(const Since<Member>& later) {
    put(later.member);
  }

  template <typename... Kinds>
  void put(const std::variant<Kinds...>& choice) {
    put(static_cast<uint8_t>(choice.index()));
    std::visit([this](const auto& value) { this->put(value); }, choice);
  }

  Writer& writer_;
  Bytes bytes_;
};

}  // namespace

Writer::Writer(Descriptor file) : file_(std::move(file)), written_{Blob{}.digest()} {
  append(bytes_of(kMagic));
  append(std::as_bytes(std::span{&kVersion, 1}));
}

void Writer::write(const Event& event) {
  Encoder body{*this};
  std::visit([&](const auto& value) { body.each(value); }, event);
  write_header(static_cast<uint8_t>(event.index()), body.bytes().size());
  append(body.bytes());
}

uint64_t Writer::write_or_update(const WatchCount& count, std::optional<uint64_t> position) {
  if (!position) {
    const uint64_t body_position = size_bytes_ + kRecordHeaderBytes;
    write(count);
    return body_position;
  }
  Encoder body{*this};
  body.each(count);
  const Bytes& bytes = body.bytes();
  if (pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(*position)) != std::ssize(bytes))
    throw errno_error("cannot write the recording", "set TMPDIR to a folder that can be written");
  return *position;
}

Blob Writer::keep(const Blob& blob) {
  if (written_.insert(blob.digest()).second) {
    Encoder digest{*this};
    digest.each(blob.digest());
    write_header(kBlobTag, digest.bytes().size() + blob.size());
    append(digest.bytes());
    blob.stream([this](ByteSpan piece) { append(piece); });
  }
  return {nullptr, blob.size(), blob.digest()};
}

void Writer::write_header(uint8_t tag, uint64_t size_bytes) {
  std::array<std::byte, kRecordHeaderBytes> header{std::byte{tag}};
  store(header, 1, size_bytes);
  append(header);
}

void Writer::append(ByteSpan bytes) {
  write_all(file_.get(), bytes, "the recording in the temporary folder");
  size_bytes_ += bytes.size();
}

}  // namespace leapp::journal
