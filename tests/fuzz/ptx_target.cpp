#include "code/ptx.h"
#include "fuzz/outcome.h"
#include "fuzz/targets.h"

namespace leapp::fuzz {

void ptx_target(ByteSpan input) {
  const PtxContents contents = read_ptx(text_of(input));
  if (contents.kernels.empty()) return;
  const std::string& name = contents.kernels.begin()->first;
  const std::string text = remove_other_entries(text_of(input), {name});
  expect(text.size() <= input.size(), "removing kernels adds no text");
  expect(text.find(name) != std::string::npos, "removing the others keeps a kernel");
}

}  // namespace leapp::fuzz
