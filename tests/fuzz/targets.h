#pragma once

// One target for each reader. A target returns if it accepts its input, and throws Error if it does not. Any
// other outcome is a fault: another exception, a crash, a hang, or a call to `expect` that fails.

#include <array>
#include <string_view>

#include "base/bytes.h"

namespace leapp::fuzz {

void journal_target(ByteSpan input);
void trace_target(ByteSpan input);
void bundle_target(ByteSpan input);
void model_target(ByteSpan input);
void cubin_target(ByteSpan input);
void ptx_target(ByteSpan input);
void npy_target(ByteSpan input);
void safetensors_target(ByteSpan input);

struct FuzzTarget {
  std::string_view name;
  void (*run)(ByteSpan);
};

inline constexpr std::array<FuzzTarget, 8> kTargets{{
    {"journal", journal_target},
    {"trace", trace_target},
    {"bundle", bundle_target},
    {"model", model_target},
    {"cubin", cubin_target},
    {"ptx", ptx_target},
    {"npy", npy_target},
    {"safetensors", safetensors_target},
}};

/// The data file that the model target offers: it holds the bundle of policy_program.
constexpr std::string_view kDataFileName = "policy.onnx.data";

}  // namespace leapp::fuzz
