#pragma once

#include <map>
#include <optional>

#include "journal/events.h"

namespace leapp::record {

/// Makes the WatchedValues of one region. A rule for a changing argument must hold in every watched call, but
/// most calls are not written. So each is described by how its bytes differ from those of a call that was.
/// That ends after 4,096 calls or 16 MiB, and the written calls then have to suffice.
class ValueLog {
 public:
  /// Starts the values of a watched call.
  void begin(const std::string& region, uint64_t number);

  /// Notes a port of the open call, if it is a scalar. A state is read again at the end, unless it is
  /// updated.
  void mark_port(const journal::PortMarker& port);
  void mark_generator(const journal::GeneratorMarker& generator) { open_.generators.push_back(generator); }

  /// Ends the call. Returns its values if they are worth writing. `written` says whether the call itself is.
  std::optional<journal::WatchedValues> end(const journal::WatchedCall& call, bool written);

 private:
  /// The steps of a written call, without their signatures.
  struct Base {
    uint64_t number = 0;
    std::vector<std::pair<Bytes, std::vector<journal::WatchedPointer>>> steps;
  };

  void add_scalar(const journal::PortMarker& port, journal::MarkerRole role);
  void add_words(const Base& base, const journal::WatchedCall& call);

  journal::WatchedValues open_;
  std::map<std::string, journal::PortMarker> in_place_state_;
  std::map<Digest, Base> bases_;  ///< by the signatures of their steps
  bool has_varied_ = false;
  uint64_t calls_ = 0;
  uint64_t words_ = 0;
};

}  // namespace leapp::record
