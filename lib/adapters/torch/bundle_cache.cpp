#include "adapters/torch/bundle_cache.h"

#include <torch/csrc/stable/library.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <unordered_map>

namespace leapp {
namespace {

/// What tells two bundles at one address apart.
struct Fingerprint {
  int64_t size_bytes = 0;
  int64_t version = 0;
  std::array<std::byte, 40> header{};  ///< as in docs/formats.md; zeros on a GPU

  bool operator==(const Fingerprint&) const = default;
};

Fingerprint fingerprint_of(const TorchTensor& bundle) {
  Fingerprint print{.size_bytes = bundle.numel(), .version = version_of(bundle)};
  if (bundle.is_cpu() && std::cmp_greater_equal(print.size_bytes, print.header.size())) {
    std::memcpy(print.header.data(), bundle.const_data_ptr(), print.header.size());
  }
  return print;
}

struct Entry {
  int64_t number = 0;
  Fingerprint fingerprint;
  std::string runtime_metadata;
  std::optional<TorchTensor> held;  ///< if nothing watches it

  std::mutex loading;
  std::vector<std::shared_ptr<LoadedModel>> models;  ///< one for each GPU
};

/// Nothing is freed and no operator is called under `mutex`: either may run a finalizer, which comes back
/// here.
struct Cache {
  std::mutex mutex;
  std::unordered_map<const void*, std::shared_ptr<Entry>> entries;
  std::atomic<int64_t> last_number = 0;
  std::atomic<bool> announces = false;
};

/// Never destroyed: at exit the driver may be gone.
Cache& cache() {
  static Cache& only = *new Cache;
  return only;
}

std::shared_ptr<Entry> entry_at(const void* address) {
  const std::scoped_lock lock{cache().mutex};
  const auto found = cache().entries.find(address);
  return found == cache().entries.end() ? nullptr : found->second;
}

/// False if another thread has replaced `old` first.
bool replace(const void* address, const std::shared_ptr<Entry>& old, const std::shared_ptr<Entry>& entry) {
  const std::scoped_lock lock{cache().mutex};
  std::shared_ptr<Entry>& place = cache().entries[address];
  if (place && place != old) return false;
  if (place) retire(std::move(place));
  place = entry;
  return true;
}

void announce(const TorchTensor& bundle, int64_t number) {
  std::array stack{torch::stable::detail::from(bundle), torch::stable::detail::from(number)};
  TORCH_ERROR_CODE_CHECK(torch_call_dispatcher("leapp::_watch_bundle", "", stack.data(), TORCH_ABI_VERSION));
}

std::shared_ptr<Entry> entry_for(const TorchTensor& bundle, const std::string& runtime_metadata) {
  const void* address = bundle.const_data_ptr();
  const Fingerprint fingerprint = fingerprint_of(bundle);
  while (true) {
    std::shared_ptr<Entry> old = entry_at(address);
    if (old && old->fingerprint == fingerprint && old->runtime_metadata == runtime_metadata &&
        (!old->held || is_same_view(*old->held, bundle))) {
      return old;
    }
    auto entry = std::make_shared<Entry>();
    entry->number = ++cache().last_number;
    entry->fingerprint = fingerprint;
    entry->runtime_metadata = runtime_metadata;
    if (cache().announces) {
      announce(bundle, entry->number);
    } else {
      entry->held = bundle;
    }
    if (replace(address, old, entry)) return entry;
  }
}

template <typename Predicate>
size_t retire_if(const Predicate& is_done) {
  const std::scoped_lock lock{cache().mutex};
  for (auto& [address, entry] : cache().entries) {
    if (is_done(*entry)) retire(std::move(entry));
  }
  return std::erase_if(cache().entries, [](const auto& item) { return !item.second; });
}

std::shared_ptr<LoadedModel> model_for(Entry& entry, const TorchTensor& bundle, const Placement& placement) {
  const std::scoped_lock lock{entry.loading};
  for (const std::shared_ptr<LoadedModel>& model : entry.models) {
    if (placement.device == kOnHost || placement.device == model->device()) return model;
  }
  try {
    return entry.models.emplace_back(
        std::make_shared<LoadedModel>(bundle, entry.runtime_metadata, placement));
  } catch (...) {
    if (entry.models.empty()) retire_bundle(entry.number);
    throw;
  }
}

}  // namespace

std::shared_ptr<LoadedModel> find_or_load(const TorchTensor& bundle, const std::string& runtime_metadata,
                                          const Placement& placement) {
  require_bundle(bundle);
  return model_for(*entry_for(bundle, runtime_metadata), bundle, placement);
}

void announce_bundles() { cache().announces = true; }

void retire_bundle(int64_t number) {
  retire_if([&](const Entry& entry) { return entry.number == number; });
}

size_t retire_all_bundles() {
  return retire_if([](const Entry&) { return true; });
}

}  // namespace leapp
