#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace leapp::journal {

constexpr size_t kLongestName = 256;

/// One `--region`: what makes a stretch of the program a call.
struct Selector {
  enum class Kind : uint8_t {
    kMarked,    ///< the markers of the region with this name
    kNvtx,      ///< an NVTX range with this message, in any domain
    kProfiler,  ///< a start and a stop of the profiler; it has no name
    kKernel,    ///< from one launch of this kernel to the next
  };

  Kind kind = Kind::kMarked;
  std::string name;

  /// What the trace calls the region.
  std::string region() const;

  auto operator<=>(const Selector&) const = default;
};

/// Reads `nvtx:NAME`, `kernel:NAME`, `profiler`, `marked:NAME` or `NAME`. The name may come out empty.
Selector parse_selector(std::string_view text);

/// The shortest text that `parse_selector` reads as this.
std::string to_string(const Selector& selector);

/// The names by which a selector finds a kernel, from the plainest to its symbol.
std::vector<std::string> spellings_of_kernel(const std::string& symbol);

}  // namespace leapp::journal
