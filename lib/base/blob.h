#pragma once

#include <functional>
#include <memory>

#include "base/bytes.h"
#include "base/digest.h"

namespace leapp {

/// Receives consecutive pieces of a byte string. A piece is valid only during the call.
using ByteSink = std::function<void(ByteSpan)>;

/// Where a blob's bytes come from: memory, a mapped file, or compressed data in one.
class BlobSource {
 public:
  virtual ~BlobSource() = default;

  /// Passes on every byte, in order. Each piece but the last is a multiple of 8 bytes long, so no aligned
  /// word is split. Throws Error if the source is damaged. May be called from several threads at once.
  virtual void stream(const ByteSink& sink) const = 0;
};

/// An immutable byte string that is cheap to copy and to compare. It need not be in memory, which lets
/// gigabytes of constants pass through every stage.
class Blob {
 public:
  /// The empty blob.
  Blob();
  explicit Blob(Bytes bytes);
  Blob(std::shared_ptr<const BlobSource> source, uint64_t size_bytes, Digest digest);

  static Blob copy_of(ByteSpan bytes) { return Blob{Bytes{bytes.begin(), bytes.end()}}; }

  /// Refers to `bytes`, which `owner` keeps alive.
  static Blob view_of(ByteSpan bytes, std::shared_ptr<const void> owner, Digest digest);

  uint64_t size() const { return size_bytes_; }
  bool empty() const { return size_bytes_ == 0; }
  const Digest& digest() const { return digest_; }

  /// Null for the empty blob.
  const BlobSource* source() const { return source_.get(); }

  void stream(const ByteSink& sink) const;

  /// The whole of it in memory. Prefer `stream` for what may be large.
  Bytes bytes() const;

  bool operator==(const Blob& other) const { return digest_ == other.digest_; }

 private:
  std::shared_ptr<const BlobSource> source_;
  uint64_t size_bytes_ = 0;
  Digest digest_;
};

}  // namespace leapp
