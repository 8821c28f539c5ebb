#pragma once

// Carries messages from the tap, in the program's process, to `leapp validate`.
//
// The channel is a ring buffer in a file that both processes map. A pipe or a socket would need a descriptor
// in the program, which may close its descriptors and then reuse their numbers. A full ring makes the program
// wait; otherwise it never waits for the model.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "tap/message.h"

namespace leapp::tap {

/// The environment variable that gives the tap the path of the channel's file.
constexpr const char* kChannelVariable = "LEAPP_TAP_CHANNEL";

/// Which calls the tap is to send.
struct Settings {
  std::vector<std::string> regions;
  uint64_t skip = 0;   ///< the calls of each region to pass over first
  uint64_t calls = 0;  ///< the calls of each region after which the program is held; 0 for no limit
};

struct SharedMemory;

/// The end that `leapp validate` holds.
class Receiver {
 public:
  /// Makes the file, or throws Error.
  Receiver(const std::filesystem::path& path, const Settings& settings);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver() { close(); }

  /// Returns the next message if the whole of it has arrived. It does not wait. One thread may call it.
  std::optional<Message> receive();

  /// Lets the program run on unchecked. A marker that is waiting returns.
  void close();

  /// A region that the program called and that the settings do not list, or else an empty string.
  std::string other_region() const;

  /// Whether a process other than the checked one began a call of a listed region.
  bool had_other_process() const;

 private:
  /// Moves bytes from the ring until `pending_` has `size_bytes`. Returns false if the ring is empty first.
  bool fill(uint64_t size_bytes);

  Descriptor file_;  ///< holds a lock, by which the sender knows that this process is alive
  std::shared_ptr<SharedMemory> shared_;
  Bytes pending_;
};

/// The end that the tap holds. Every process of the program may have one, but only one of them may send.
class Sender {
 public:
  /// Maps the file and keeps no descriptor. Throws Error if it cannot.
  explicit Sender(std::filesystem::path path);

  const Settings& settings() const { return settings_; }

  /// Makes this process the one that sends, unless another process already is. Returns `is_claimed_here()`.
  bool claim();
  bool is_claimed_here() const;

  /// Keeps the first such name, for the message about a program that never calls a listed region.
  void note_other_region(std::string_view name);

  bool is_closed() const;

  /// Waits while the ring is full. It gives up if the receiver closes or dies. One thread at a time may send.
  void send(const Message& message);

  /// Returns when the receiver has closed or died.
  void wait_until_closed();

 private:
  void write(ByteSpan bytes);

  /// Sleeps briefly, and closes the channel if the receiver has died.
  void pause();

  std::filesystem::path path_;
  std::shared_ptr<SharedMemory> shared_;
  Settings settings_;
};

}  // namespace leapp::tap
