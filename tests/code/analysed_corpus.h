#pragma once

#include <iostream>
#include <map>

#include "code/corpus.h"
#include "code/cubin.h"
#include "code/effects.h"

namespace leapp {

inline std::filesystem::path nvdisasm_or_skip() {
  if (const auto found = find_nvdisasm()) return *found;
  std::cout << "skipped: nvdisasm was not found\n";
  std::exit(77);
}

struct AnalysedKernel {
  Effects effects;
  std::vector<PointerStore> stores;
};

/// Every kernel of one cubin of the corpus, by name.
inline std::map<std::string, AnalysedKernel> analyse_corpus(const std::string& source, uint32_t architecture,
                                                            Textures textures = Textures::kPossible) {
  const Bytes cubin = corpus_cubin(source, architecture);
  Table<KernelId, Kernel> kernels;
  for (const std::string& symbol : read_cubin(cubin).kernels) kernels.add({.symbol = symbol});
  const PointerStores stores =
      analyse_kernels({{.cubin = Blob{cubin}}}, kernels, nvdisasm_or_skip(), textures);
  std::map<std::string, AnalysedKernel> analysed;
  for (const KernelId id : kernels.ids()) analysed[kernels[id].symbol] = {kernels[id].effects, stores[id]};
  return analysed;
}

}  // namespace leapp
