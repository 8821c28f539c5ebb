#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace leapp {

/// Ids are empty `enum class`es over uint32_t, so that one kind cannot stand in for another.
template <typename Id>
  requires std::is_enum_v<Id>
constexpr uint32_t index_of(Id id) {
  return static_cast<uint32_t>(id);
}

/// A vector whose positions are ids of one kind.
template <typename Id, typename Item>
class Table : public std::vector<Item> {
 public:
  using std::vector<Item>::vector;

  decltype(auto) operator[](Id id) { return this->at(index_of(id)); }
  decltype(auto) operator[](Id id) const { return this->at(index_of(id)); }

  bool contains(Id id) const { return index_of(id) < this->size(); }

  Id add(Item item) {
    this->push_back(std::move(item));
    return static_cast<Id>(this->size() - 1);
  }

  std::vector<Id> ids() const {
    std::vector<Id> result(this->size());
    for (size_t index = 0; index < result.size(); ++index) result[index] = static_cast<Id>(index);
    return result;
  }
};

}  // namespace leapp
