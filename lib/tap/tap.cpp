// The tap is the library that the markers load under `leapp validate MODEL -- PROGRAM`. It has the recorder's
// entry point, but it only reads the ports of each call and sends their values to `leapp validate`. It uses
// no CUPTI, writes none of the program's memory, and runs no kernel.

#include <leapp/marker.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>

#include "base/text.h"
#include "tap/channel.h"
#include "tap/port_reader.h"

namespace leapp::tap {
namespace {

struct OpenCall {
  std::vector<MarkedPort> ports;

  /// The states that `update_state` has not named, by their positions in `ports`. Each is read again when the
  /// call closes.
  std::map<size_t, View> in_place_state;

  bool was_captured = false;  ///< its work went into a CUDA graph, so its ports have no values yet
};

struct RegionCalls {
  uint64_t closed = 0;  ///< the calls that were closed and not dropped, including skipped ones
  std::optional<OpenCall> open;
};

class Tap {
 public:
  explicit Tap(const char* path) : sender_(path) {
    for (const std::string& region : sender_.settings().regions) regions_[region];
  }

  /// Any thread may call it.
  void mark(const leapp_marker& marker) {
    const auto region = regions_.find(std::string_view{marker.region});
    const bool begins = marker.kind == LEAPP_MARKER_BEGIN;
    if (region == regions_.end()) {
      if (begins) sender_.note_other_region(marker.region);
      return;
    }
    // A forked worker returns before it takes the lock, which a thread that the worker lacks may have held.
    if (!(begins ? sender_.claim() : sender_.is_claimed_here())) return;
    const std::scoped_lock lock{mutex_};
    if (has_failed_ || sender_.is_closed()) return;
    try {
      handle(marker, region->first, region->second);
    } catch (const std::invalid_argument& reason) {
      const std::string port = marker.name != nullptr ? formatted("port '{}' of ", marker.name) : "";
      fail({.summary = formatted("a marker of {}region '{}' is misused", port, region->first),
            .cause = reason.what(),
            .remedy = "correct the marker; `leapp trace --dry-run` checks a program's markers"});
    } catch (...) {
      fail(current_problem());
    }
  }

 private:
  void fail(Problem problem) {
    has_failed_ = true;
    sender_.send({.kind = Message::Kind::kFailure, .problem = std::move(problem)});
  }

  void handle(const leapp_marker& marker, const std::string& name, RegionCalls& region) {
    if (marker.kind == LEAPP_MARKER_BEGIN || marker.kind == LEAPP_MARKER_DROP) {
      drop_call(name, region);
      if (marker.kind == LEAPP_MARKER_BEGIN) region.open.emplace();
    } else if (!region.open) {
      throw std::invalid_argument{"no call of the region is open"};
    } else if (marker.kind == LEAPP_MARKER_END) {
      end_call(name, region, *region.open);
    } else if (!is_skipped(region)) {
      mark_port(marker, *region.open);
    }
  }

  bool is_skipped(const RegionCalls& region) const { return region.closed < sender_.settings().skip; }

  static Bytes read(const View& view, OpenCall& call) {
    std::optional<Bytes> value = call.was_captured ? std::nullopt : read_view(view);
    call.was_captured = !value;
    return std::move(value).value_or(Bytes{});
  }

  static void mark_port(const leapp_marker& marker, OpenCall& call) {
    if (marker.name == nullptr) throw std::invalid_argument{"a port has no name"};
    const View view = view_of(marker);
    if (marker.kind == LEAPP_MARKER_INPUT) {
      call.ports.push_back({marker.name, PortRole::kInput, view.type, read(view, call)});
    } else if (marker.kind == LEAPP_MARKER_OUTPUT) {
      call.ports.push_back({marker.name, PortRole::kOutput, view.type, {}, read(view, call)});
    } else if (marker.kind == LEAPP_MARKER_STATE) {
      call.in_place_state[call.ports.size()] = view;
      call.ports.push_back({marker.name, PortRole::kState, view.type, read(view, call)});
    } else if (marker.kind == LEAPP_MARKER_GENERATOR) {
      const Bytes words = read(view, call);
      const auto middle = words.begin() + std::ssize(words) / 2;
      const TensorType type{Dtype::kInt64, {static_cast<int64_t>(words.size() / 2 / sizeof(uint64_t))}};
      call.ports.push_back(
          {marker.name, PortRole::kState, type, {words.begin(), middle}, {middle, words.end()}, true});
    } else {
      const auto state = std::ranges::find_if(call.ports, [&](const MarkedPort& port) {
        return port.role == PortRole::kState && port.name == marker.name && port.type == view.type;
      });
      if (state == call.ports.end())
        throw std::invalid_argument{"it is updated but was not declared as state of " + to_string(view.type)};
      call.in_place_state.erase(state - call.ports.begin());
      state->after = read(view, call);
    }
  }

  void drop_call(const std::string& name, RegionCalls& region) {
    if (region.open && !is_skipped(region)) sender_.send({.kind = Message::Kind::kDrop, .region = name});
    region.open.reset();
  }

  void end_call(const std::string& name, RegionCalls& region, OpenCall& call) {
    for (const auto& [position, view] : call.in_place_state) call.ports[position].after = read(view, call);
    if (call.was_captured) return drop_call(name, region);
    if (!is_skipped(region))
      sender_.send({.region = name, .call = region.closed + 1, .ports = std::move(call.ports)});
    ++region.closed;
    region.open.reset();
    if (!is_complete()) return;
    // `leapp validate` ends the program once it has checked these calls.
    sender_.send({.kind = Message::Kind::kComplete});
    sender_.wait_until_closed();
  }

  bool is_complete() const {
    const Settings& settings = sender_.settings();
    return settings.calls != 0 && std::ranges::all_of(regions_, [&](const auto& entry) {
             return entry.second.closed >= settings.skip + settings.calls;
           });
  }

  Sender sender_;
  std::mutex mutex_;
  std::map<std::string, RegionCalls, std::less<>> regions_;  ///< its keys never change, and need no lock
  bool has_failed_ = false;
};

/// Null if there is no channel. The tap is never destroyed, because threads may mark while the process exits.
Tap* open_tap() {
  const char* path = std::getenv(kChannelVariable);
  try {
    if (path != nullptr) return new Tap{path};
    std::fprintf(stderr, "leapp: this process is not checked, since %s is not set\n", kChannelVariable);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "leapp: this process is not checked: %s\n", error.what());
  }
  return nullptr;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) void leapp_record_marker(const leapp_marker* marker) {
  if (marker == nullptr || marker->size < offsetof(leapp_marker, meaning)) return;
  // Labels, logging, loops, branches and the names of buffers matter only to tracing.
  const bool is_of_call = marker->kind >= LEAPP_MARKER_BEGIN && marker->kind <= LEAPP_MARKER_UPDATE_STATE;
  if (!is_of_call && marker->kind != LEAPP_MARKER_GENERATOR) return;
  const int programs_errno = errno;
  try {
    static Tap* const kTap = open_tap();
    if (kTap != nullptr && marker->region != nullptr) kTap->mark(*marker);
  } catch (...) {
    std::fputs("leapp: a marker failed, and the failure could not be reported\n", stderr);
  }
  errno = programs_errno;
}

}  // namespace leapp::tap
