#include "base/blob.h"

#include <utility>

namespace leapp {
namespace {

class MemorySource : public BlobSource {
 public:
  MemorySource(ByteSpan bytes, std::shared_ptr<const void> owner) : bytes_(bytes), owner_(std::move(owner)) {}

  void stream(const ByteSink& sink) const override { sink(bytes_); }

 private:
  ByteSpan bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace

Blob::Blob() : digest_(digest_of({})) {}

Blob::Blob(Bytes bytes) {
  const auto owner = std::make_shared<const Bytes>(std::move(bytes));
  *this = view_of(*owner, owner, digest_of(*owner));
}

Blob::Blob(std::shared_ptr<const BlobSource> source, uint64_t size_bytes, Digest digest)
    : source_(size_bytes == 0 ? nullptr : std::move(source)), size_bytes_(size_bytes), digest_(digest) {}

Blob Blob::view_of(ByteSpan bytes, std::shared_ptr<const void> owner, Digest digest) {
  return {std::make_shared<MemorySource>(bytes, std::move(owner)), bytes.size(), digest};
}

void Blob::stream(const ByteSink& sink) const {
  if (source_) source_->stream(sink);
}

Bytes Blob::bytes() const {
  // Nothing is reserved: the size may come from a damaged file, and is only proved by the stream.
  Bytes result;
  stream([&](ByteSpan piece) { result.insert(result.end(), piece.begin(), piece.end()); });
  return result;
}

}  // namespace leapp
