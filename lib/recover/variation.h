#pragma once

#include "recover/capture.h"

namespace leapp::recover {

/// Compares what the host gave each step across the steady calls: parameters, offsets into buffers and fill
/// values. A model would freeze these, so this throws a refusal if one surely changes. Parameter words that
/// change but may be only stale bytes go to `capture.questions`, for an experiment to decide.
void check_variation(Capture& capture);

/// Makes the refusal for a word of `questions.changing_launches` that is an argument.
Error changing_argument_refusal(const std::string& region, const OpenQuestions& questions, UsedWord used);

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
