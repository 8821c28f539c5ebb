#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

namespace leapp {

/// An ordered set of ids that are given out one after another, with the members of `std::set` that leapp
/// uses. It keeps a bit for each id in the runs of 64 that it has any of, where `std::set` takes 48 bytes for
/// an id. No change invalidates an iterator.
template <typename Id>
class IdSet {
  static constexpr uint64_t kRunLength = 64;

  struct Run {
    uint64_t number = 0;
    uint64_t bits = 0;  ///< never all zero

    auto operator<=>(const Run&) const = default;
  };

 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Id;
    using difference_type = std::ptrdiff_t;
    using reference = Id;

    Iterator() = default;
    Iterator(const IdSet& set, uint64_t least) : set_(&set), id_(set.first_from(least)) {}

    Id operator*() const { return static_cast<Id>(*id_); }
    Iterator& operator++() { return *this = next(); }
    Iterator operator++(int) { return std::exchange(*this, next()); }
    bool operator==(const Iterator& other) const { return id_ == other.id_; }

   private:
    Iterator next() const { return *id_ == UINT64_MAX ? Iterator{} : Iterator{*set_, *id_ + 1}; }

    const IdSet* set_ = nullptr;
    std::optional<uint64_t> id_;  ///< empty at the end
  };

  using value_type = Id;

  IdSet() = default;
  IdSet(std::initializer_list<Id> ids) { insert(ids.begin(), ids.end()); }
  template <std::input_iterator Source>
  IdSet(const Source& first, const Source& last) {
    insert(first, last);
  }

  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {}; }
  bool empty() const { return runs_.empty(); }
  size_t size() const {
    size_t count = 0;
    for (const Run& run : runs_) count += std::popcount(run.bits);
    return count;
  }

  bool contains(Id id) const {
    const auto run = std::ranges::lower_bound(runs_, number_of(id), {}, &Run::number);
    return run != runs_.end() && run->number == number_of(id) && (run->bits & bit_of(id)) != 0;
  }

  /// Returns whether the id is new.
  bool insert(Id id) {
    auto run = std::ranges::lower_bound(runs_, number_of(id), {}, &Run::number);
    if (run == runs_.end() || run->number != number_of(id)) run = runs_.insert(run, {number_of(id)});
    const bool is_new = (run->bits & bit_of(id)) == 0;
    run->bits |= bit_of(id);
    return is_new;
  }
  template <std::input_iterator Source>
  void insert(Source first, const Source& last) {
    for (; first != last; ++first) insert(*first);
  }

  void merge(const IdSet& other) { insert(other.begin(), other.end()); }

  void erase(Id id) {
    if (!contains(id)) return;
    const auto run = std::ranges::lower_bound(runs_, number_of(id), {}, &Run::number);
    run->bits &= ~bit_of(id);
    if (run->bits == 0) runs_.erase(run);
  }
  template <typename Test>
  void erase_if(Test test) {
    for (const Id id : *this) {
      if (test(id)) erase(id);
    }
  }
  void clear() { runs_.clear(); }

  auto operator<=>(const IdSet&) const = default;

 private:
  static uint64_t number_of(Id id) { return static_cast<uint64_t>(id) / kRunLength; }
  static uint64_t bit_of(Id id) { return uint64_t{1} << static_cast<uint64_t>(id) % kRunLength; }

  std::optional<uint64_t> first_from(uint64_t least) const {
    for (auto run = std::ranges::lower_bound(runs_, least / kRunLength, {}, &Run::number); run != runs_.end();
         ++run) {
      const uint64_t start = run->number * kRunLength;
      const uint64_t passed = least > start ? least - start : 0;
      if (const uint64_t left = run->bits >> passed; left != 0)
        return start + passed + std::countr_zero(left);
    }
    return std::nullopt;
  }

  std::vector<Run> runs_;
};

}  // namespace leapp
