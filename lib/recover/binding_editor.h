#pragma once

#include <functional>

#include "program/editor.h"
#include "recover/argument_history.h"

namespace leapp::recover {

/// Ties the arguments of a region's operations to its ports. Nothing else may add or remove operations while
/// it exists.
class BindingEditor {
 public:
  explicit BindingEditor(RegionEditor& editor);

  Region& region() const { return editor_.region(); }

  /// Adds an input or a state that is updated in place, with a free name that is like `port.name`. `values`
  /// gives the port's words before and after each call that is a case. Only the low bytes of a narrow type
  /// count.
  using Words = std::vector<uint64_t>;
  PortId add_port(Port port, const std::function<std::pair<Words, Words>(uint64_t call)>& values);

  Address address_of(PortId port, int64_t offset_bytes = 0) const {
    return {region().ports[port].buffer, offset_bytes};
  }

  /// Makes the operation take the bytes at `at` from the scalar.
  void bind(ArgumentHistory& history, uint32_t at, const Scalar& value);
  void bind_launch(uint32_t operation, uint32_t at, const Scalar& value);

  /// Adds an assignment after an operation, or else at the end of the call.
  void assign(const Assign& assignment, std::optional<uint32_t> after = {});

  /// Puts the new operations in their places. The RegionEditor has yet to be finished.
  void finish();

 private:
  void insert_into(Block& block);

  RegionEditor& editor_;
  std::map<uint32_t, Operation*> by_number_;
  std::multimap<uint32_t, Operation> before_;
  std::multimap<uint32_t, Operation> after_;
  std::vector<Operation> at_end_;
};

}  // namespace leapp::recover
