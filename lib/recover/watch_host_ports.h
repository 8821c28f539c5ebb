#pragma once

#include "recover/capture.h"
#include "recover/watch_alignment.h"

namespace leapp::recover {

/// A transfer that used a port's own host memory in every steady call. The model therefore takes the upload's
/// bytes from the port, or the port's bytes from the download.
struct HostLink {
  size_t marker = 0;            ///< A step of the captured call.
  size_t transfer = 0;          ///< A step of the captured call.
  uint64_t distance_bytes = 0;  ///< From the port's address to the transfer's, modulo 2^64.

  bool holds_in(const WatchedCounterparts& counterparts) const {
    return counterparts[transfer] == nullptr ||
           counterparts[transfer]->host_address - counterparts[marker]->host_address == distance_bytes;
  }
};

/// The result is empty for an unmarked region, whose ports are the transfers themselves.
std::vector<HostLink> find_host_links(const Capture& capture);

}  // namespace leapp::recover
