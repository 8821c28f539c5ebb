#pragma once

#include <set>
#include <string>

#include "program/actions.h"

namespace leapp {

/// The one way to add, remove, merge or split the operations and buffers of a region. It gives new ones their
/// numbers, keeps every origin true, and works out the dependencies afterwards.
///
///     RegionEditor editor{program, region, "my-pass"};
///     const BufferId flag = editor.add_buffer({.size_bytes = 4});
///     editor.prepend(make_operation(Fill{.target = {flag}, .columns = 4}));
///     editor.finish();
///
/// While it exists, its owner may reorder and change operations directly. Until `finish`, the operations'
/// `after` lists are out of date.
class RegionEditor {
 public:
  /// `region` uses the kernels of `program`, and both must outlive the editor. `pass` goes into the origin of
  /// whatever is added. Recovery passes `eager_operations`, the number of times that it will call
  /// `adopt_eager` or `append_eager`. Added operations are numbered after those.
  RegionEditor(const Program& program, Region& region, std::string pass, uint32_t eager_operations = 0);

  Region& region() const { return region_; }

  /// These add a buffer or an operation of the traced program itself. Only recovery calls them. The caller
  /// puts the result of `adopt_eager` in a block.
  BufferId add_eager_buffer(Buffer buffer);
  Operation adopt_eager(Operation operation);
  void append_eager(Operation operation);

  BufferId add_buffer(Buffer buffer);

  /// Gives a new operation its number and origin. The caller puts the result in a block.
  Operation adopt(Operation operation);

  /// These two add an operation to the call block.
  void prepend(Operation operation);
  void append(Operation operation);

  /// Returns a new buffer that takes over from `buffer` at an operation of the call block. The caller makes
  /// that operation and the later ones refer to the new buffer.
  BufferId split_buffer(BufferId buffer, OperationId at);

  /// Records that `earlier` and `later` are now one buffer, `staying`, which is one of the two. `later` is
  /// first used by the operation `at` of the call block. The caller changes the references to the other one.
  void merge_buffers(BufferId earlier, BufferId later, OperationId at, BufferId staying);

  /// Removes an operation of the call block, whose work the earlier operation `into` does from now on.
  void merge_operation(OperationId removed, OperationId into);

  /// Removes an operation of any block. It stays in its place, so that ids stay valid, until `finish`.
  void remove(const Operation& operation) { removed_.insert(operation.number); }

  /// Erases the removed operations, and derives all dependencies again from the reads and writes. That
  /// discards the memory plan, which rested on the old dependencies.
  void finish();

 private:
  uint32_t eager_position(OperationId id) const;

  const Program& program_;
  Region& region_;
  std::string pass_;
  uint32_t next_buffer_ = 0;
  uint32_t next_eager_operation_ = 0;
  uint32_t next_operation_;
  std::set<uint32_t> removed_;
};

}  // namespace leapp
