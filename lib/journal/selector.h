#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace leapp::journal {

/// One `--region` option, which says where a region's calls begin and end.
struct Selector {
  enum class Kind : uint8_t {
    kMarked,    ///< the markers of the region with this name
    kNvtx,      ///< an NVTX range with this message, in any domain
    kProfiler,  ///< from a start of the profiler to its stop; `name` is empty
    kKernel,    ///< from one launch of this kernel to the next
  };

  Kind kind = Kind::kMarked;
  std::string name;

  /// The name that the region gets in the trace.
  std::string region() const;

  auto operator<=>(const Selector&) const = default;
};

/// Parses `nvtx:NAME`, `kernel:NAME`, `profiler`, `marked:NAME` or `NAME`. It never fails, so the caller must
/// check for an empty name.
Selector parse_selector(std::string_view text);

/// The shortest text that `parse_selector` parses as this selector.
std::string to_string(const Selector& selector);

/// The names by which a selector may refer to a kernel: its plain name, that name with its namespaces, that
/// name with its template arguments too, and its symbol.
std::vector<std::string> spellings_of_kernel(const std::string& symbol);

}  // namespace leapp::journal
