#pragma once

#include "recover/capture.h"

namespace leapp::recover {

/// Compares what the host gave each step across the steady calls. Throws a refusal if an offset into a buffer
/// surely changes. Parameters and values that change go to `capture.questions.histories`, to be bound.
void check_variation(Capture& capture);

/// Whether the host gives the step bytes by value: it is a launch, a fill, or an upload of a changing number.
bool takes_values(const RecordedStep& step, const StepUsage& usage);

/// Those bytes, and which of them matter: the ones that the code may load, and that are not relocated.
Bytes value_bytes(const RecordedStep& step);
std::vector<bool> plain_bytes(const Journal& journal, const RecordedStep& step, const StepUsage& usage);

/// Makes the refusal for the changing argument that has the byte at `at`.
Error changing_argument_refusal(const std::string& region, const ArgumentHistory& history, uint32_t at,
                                bool can_expose);

/// Whether a change at this offset in a launch's parameters, if the code loads it, surely reaches the code,
/// rather than being stale bytes beside the arguments.
bool change_is_certain(const Kernel& kernel, size_t at);

/// Guesses where the host gets a launch's changing parameter from, for use in messages.
HostSource likely_source(const AlignedCalls& aligned, size_t step);

/// Returns a steady call in which an upload or a download moved other bytes than in the captured call, if
/// there is one. The `relocated` words are left out of the comparison.
std::optional<size_t> payload_varies(const AlignedCalls& aligned, size_t step,
                                     const std::vector<BufferReference>& relocated);

/// Whether the address moves through its allocation from call to call, always at the same distance from a
/// port, as in `for obs in batch`.
bool follows_moving_port(const AlignedCalls& aligned, const Usage& usage, const BufferReference& reference);

}  // namespace leapp::recover
