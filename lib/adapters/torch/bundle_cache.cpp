#include "adapters/torch/bundle_cache.h"

#include <pthread.h>
#include <torch/csrc/stable/library.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <unordered_map>

namespace leapp {
namespace {

/// The most copies of one unwatched bundle that are remembered. A call with an older one reads it again.
constexpr size_t kMaxCopies = 8;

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

struct Models {
  OwningProcess process;
  std::mutex loading;
  std::vector<SharedModel> on_each_gpu;
};

struct Entry {
  int64_t number = 0;
  Fingerprint fingerprint;
  std::string runtime_metadata;
  std::shared_ptr<Models> models = std::make_shared<Models>();
  std::vector<std::shared_ptr<LoadedModel>> loaded;  ///< never shared; under `models->loading`

  // Only if nothing watches it:
  std::optional<TorchTensor> held;  ///< on a GPU
  std::optional<Digest> digest;     ///< unless it was first seen in a capture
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

void lock_for_fork() {
  cache().mutex.lock();
  retired_mutex().lock();
}

void unlock_after_fork() {
  retired_mutex().unlock();
  cache().mutex.unlock();
}

/// A child that frees a module needs both locks, and would wait for ever if another thread had held either.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);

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

template <typename Predicate>
size_t retire_if(const Predicate& is_done) {
  const std::scoped_lock lock{cache().mutex};
  for (auto& [address, entry] : cache().entries) {
    if (is_done(*entry)) retire(std::move(entry));
  }
  return std::erase_if(cache().entries, [](const auto& item) { return !item.second; });
}

void share_with_copies(Entry& entry) {
  std::vector<int64_t> copies;
  {
    const std::scoped_lock lock{cache().mutex};
    for (const auto& [address, other] : cache().entries) {
      if (other->digest != entry.digest || other->runtime_metadata != entry.runtime_metadata) continue;
      if (copies.empty()) entry.models = other->models;
      copies.push_back(other->number);
    }
  }
  if (copies.size() >= kMaxCopies) retire_bundle(std::ranges::min(copies));
}

std::shared_ptr<Entry> entry_for(const TorchTensor& bundle, const std::string& runtime_metadata,
                                 const Placement& placement) {
  const void* address = bundle.const_data_ptr();
  const Fingerprint fingerprint = fingerprint_of(bundle);
  while (true) {
    std::shared_ptr<Entry> old = entry_at(address);
    if (old && old->fingerprint == fingerprint && old->runtime_metadata == runtime_metadata &&
        (!old->held || is_same_view(*old->held, bundle))) {
      return old;
    }
    auto entry = std::make_shared<Entry>(Entry{
        .number = ++cache().last_number, .fingerprint = fingerprint, .runtime_metadata = runtime_metadata});
    if (cache().announces) {
      announce(bundle, entry->number);
    } else {
      if (bundle.is_cuda()) entry->held = bundle;
      if (placement.capture == nullptr) entry->digest = digest_of_contents(bundle);
      if (entry->digest) share_with_copies(*entry);
    }
    if (!replace(address, old, entry)) continue;
    old.reset();
    if (placement.capture == nullptr) free_retired();
    return entry;
  }
}

std::shared_ptr<LoadedModel> model_for(Entry& entry, const TorchTensor& bundle, const Placement& placement) {
  if (!entry.models->process.is_current()) throw std::runtime_error{kInheritedModel};
  const std::scoped_lock lock{entry.models->loading};
  const auto suits = [&](int device) { return placement.device == kOnHost || placement.device == device; };
  for (const std::shared_ptr<LoadedModel>& loaded : entry.loaded) {
    if (suits(loaded->device())) return loaded;
  }
  std::vector<SharedModel>& models = entry.models->on_each_gpu;
  try {
    auto found = std::ranges::find_if(
        models, [&](const SharedModel& model) { return suits(leapp_model_device(model.get())); });
    if (found == models.end())
      found = models.insert(found, open_model(bundle, entry.runtime_metadata, placement));
    return entry.loaded.emplace_back(std::make_shared<LoadedModel>(*found));
  } catch (...) {
    if (entry.loaded.empty()) retire_bundle(entry.number);
    throw;
  }
}

}  // namespace

std::shared_ptr<LoadedModel> find_or_load(const TorchTensor& bundle, const std::string& runtime_metadata,
                                          const Placement& placement) {
  require_bundle(bundle);
  return model_for(*entry_for(bundle, runtime_metadata, placement), bundle, placement);
}

void announce_bundles() { cache().announces = true; }

void retire_bundle(int64_t number) {
  retire_if([&](const Entry& entry) { return entry.number == number; });
}

size_t retire_all_bundles() {
  return retire_if([](const Entry&) { return true; });
}

}  // namespace leapp
