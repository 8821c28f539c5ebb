// libFuzzer's entry points. It leaves arguments that start with `--` alone, so one program has every target.

#include <algorithm>
#include <string>

#include "fuzz/mutate.h"
#include "fuzz/outcome.h"
#include "fuzz/targets.h"

namespace {

const leapp::fuzz::FuzzTarget* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::span arguments{*words, static_cast<size_t>(*count)};
  for (const auto& target : leapp::fuzz::kTargets) {
    if (std::ranges::count(arguments, "--target=" + std::string{target.name}) > 0) chosen = &target;
  }
  if (chosen != nullptr) return 0;
  std::fputs("usage: leapp_fuzz --target=NAME [LIBFUZZER OPTION...] [FOLDER or FILE...]\n", stderr);
  std::exit(static_cast<int>(leapp::ExitCode::kBadInput));
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  leapp::fuzz::succeeds([&] { chosen->run(std::as_bytes(std::span{data, size})); });
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::mt19937 random{seed};
  if (random() % 2 == 0) {
    const leapp::ByteSpan input = std::as_bytes(std::span{data, size});
    const leapp::Bytes changed = leapp::fuzz::mutate_structure(input, random);
    if (!changed.empty() && changed.size() <= most && leapp::text_of(changed) != leapp::text_of(input)) {
      std::memcpy(data, changed.data(), changed.size());
      return changed.size();
    }
  }
  return LLVMFuzzerMutate(data, size, most);
}
