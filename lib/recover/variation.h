#pragma once

#include "program/observations.h"
#include "recover/usage.h"

namespace leapp::recover {

/// Compares what the host gave each step in the steady calls: parameters, addresses, fill values. Throws a
/// refusal where that surely changes, since a model would freeze it, and notes where it may.
void check_variation(const Series& series, Usage& usage);

/// For a launch whose parameters change between calls.
HostSource likely_source(const Series& series, size_t step);

/// Whether the bytes of an upload or a download differ between steady calls, relocated words aside. Gives a
/// call in which they differ from the captured one.
std::optional<size_t> payload_varies(const Series& series, size_t step,
                                     const std::vector<Reference>& relocated);

/// Whether the address keeps its distance from a port that moves through its allocation from call to call.
bool follows_moving_port(const Series& series, const Usage& usage, const Reference& reference);

}  // namespace leapp::recover
