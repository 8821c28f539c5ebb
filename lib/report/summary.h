#pragma once

// Facts about a program that the text and the JSON reports share.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/device.h"
#include "program/program.h"

namespace leapp {

inline constexpr std::array kBufferKinds{BufferKind::kConstant, BufferKind::kPersistent, BufferKind::kScratch,
                                         BufferKind::kPort, BufferKind::kCondition};

std::string_view word_for(BufferKind kind);
std::string_view word_for(PortRole role);

/// "sm_90".
std::string architecture_text(uint32_t architecture);

struct Totals {
  uint64_t launches = 0;
  uint64_t copies = 0;
  uint64_t fills = 0;
  uint64_t assignments = 0;
  uint64_t guards = 0;
  uint64_t loops = 0;
  uint64_t branches = 0;
  uint64_t buffers = 0;
  uint64_t buffer_bytes = 0;
  uint64_t constant_bytes = 0;

  void add(const Region& region);
};

Totals totals_of(const Region& region);
Totals totals_of(const Program& program);

/// What reports call these buffers or operations.
std::vector<uint32_t> numbers_of(const Region& region, const std::vector<BufferId>& buffers);
std::vector<uint32_t> numbers_of(const Block& block, const std::vector<OperationId>& operations);

/// For each kernel, how many operations launch it.
Table<KernelId, uint64_t> launch_counts(const Program& program);

}  // namespace leapp
