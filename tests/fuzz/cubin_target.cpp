#include <algorithm>

#include "code/cubin.h"
#include "code/elf_image.h"
#include "code/remove_kernels.h"
#include "fuzz/outcome.h"
#include "fuzz/targets.h"

namespace leapp::fuzz {

void cubin_target(ByteSpan input) {
  const CubinContents contents = read_cubin(input);
  std::set<std::string> keep;
  if (!contents.kernels.empty()) keep.insert(*contents.kernels.begin());
  const Bytes blanked = blank_other_kernels(input, keep);
  const auto reads_back = [&] {
    expect(read_cubin(blanked).kernels == contents.kernels, "blanking keeps every kernel's symbol");
  };
  expect(succeeds(reads_back), "a blanked cubin can be read");

  const SlimCubin slimmed = remove_other_kernels(input, keep);
  const auto has_its_kernel = [&] {
    const CubinContents left = read_cubin(slimmed.image);
    expect(std::ranges::includes(left.kernels, keep), "removing the others keeps a kernel");
    expect(std::ranges::includes(contents.kernels, left.kernels), "removing kernels adds none");
  };
  expect(succeeds(has_its_kernel), "a cubin can be read once kernels are removed");

  // The analysis reads these too.
  const ElfImage image{input};
  for (const ElfSymbol& symbol : image.symbols()) {
    if (symbol.kernel && keep.contains(std::string{symbol.name})) {
      image.relocations_of(image.sections()[symbol.section]);
      break;
    }
  }
}

}  // namespace leapp::fuzz
