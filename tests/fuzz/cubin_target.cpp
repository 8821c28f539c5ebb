#include "code/cubin.h"
#include "code/elf_image.h"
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
