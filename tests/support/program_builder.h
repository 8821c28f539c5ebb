#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "program/editor.h"

namespace leapp {

/// The bytes of these values: blob_of<float>({1, 2}).
template <typename T>
Blob blob_of(const std::vector<T>& values) {
  return Blob::copy_of(std::as_bytes(std::span{values}));
}

inline TensorType floats(int64_t count) { return {Dtype::kFloat32, {count}}; }

/// A launch's arguments: a pointer to each buffer, in the order of these members, and then the scalars.
struct Arguments {
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  std::vector<BufferId> updates;  ///< read and written
  std::vector<BufferId> holds;    ///< neither read nor written
  std::vector<uint32_t> scalars;
};

/// Builds small programs that pass check_program. Every buffer and operation is an eager one, and a buffer
/// has the name that it was made with.
///
///     ProgramBuilder builder;
///     const BufferId x = builder.input("x");
///     builder.launch("scale", {.reads = {x}, .writes = {builder.output("y")}});
///     const Program program = builder.build();
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const std::string& region_name = "step") {
    program_->target = {.architecture = 90, .driver_version = 13000, .device_name = "Test GPU"};
    add_region(region_name);
  }

  /// What is added from now on goes to this region.
  void add_region(const std::string& name) {
    program_->regions.add({.name = name});
    editor_.emplace(*program_, region(), "test");
  }

  BufferId buffer(const std::string& name, BufferKind kind, uint64_t size_bytes, const Blob& initial = {}) {
    return editor_->add_eager_buffer(
        {.name = name, .kind = kind, .size_bytes = size_bytes, .initial = initial});
  }

  BufferId constant(const std::string& name, const Blob& value) {
    return buffer(name, BufferKind::kConstant, value.size(), value);
  }

  BufferId persistent(const std::string& name, const Blob& initial) {
    return buffer(name, BufferKind::kPersistent, initial.size(), initial);
  }

  BufferId scratch(const std::string& name, uint64_t size_bytes = 16) {
    return buffer(name, BufferKind::kScratch, size_bytes);
  }

  BufferId input(const std::string& name, const TensorType& type = floats(4)) {
    return port(name, PortRole::kInput, type, {});
  }

  BufferId output(const std::string& name, const TensorType& type = floats(4)) {
    return port(name, PortRole::kOutput, type, {});
  }

  /// An output that shares another port's buffer.
  void alias_output(const std::string& name, BufferId shared, const TensorType& type = floats(4)) {
    region().ports.add({.name = name, .role = PortRole::kOutput, .type = type, .buffer = shared});
  }

  /// State that is updated in place, unless `rebind` follows.
  BufferId state(const std::string& name, const TensorType& type = floats(4), const Blob& initial = {}) {
    const BufferId id = port(name, PortRole::kState, type, initial);
    region().ports.back().next = id;
    return id;
  }

  /// A new buffer in which each call leaves that state's next value.
  BufferId rebind(const std::string& state_name) {
    Port& found = *std::ranges::find(region().ports, state_name, &Port::name);
    return found.next = buffer(state_name + "_next", BufferKind::kPort, found.type.size_bytes());
  }

  /// Kernels first launched from now on belong to this module. Until then each has a module of its own, whose
  /// cubin is only the kernel's symbol.
  ModuleId use_module(const Blob& cubin) {
    module_ = program_->modules.add({.cubin = cubin, .library = "test"});
    return *module_;
  }

  OperationId launch(const std::string& symbol, const Arguments& arguments, const LaunchShape& shape = {}) {
    Launch action{.shape = shape};
    std::vector<ByteRange> layout;
    const auto append = [&](auto value) {
      const auto at = static_cast<uint32_t>(action.parameters.size());
      layout.push_back({at, sizeof value});
      action.parameters.resize(at + sizeof value);
      store(action.parameters, at, value);
      return at;
    };
    for (const auto* list : {&arguments.reads, &arguments.writes, &arguments.updates, &arguments.holds}) {
      for (const BufferId id : *list) action.relocations.push_back({append(uint64_t{0}), {id, 0}});
    }
    for (const uint32_t scalar : arguments.scalars) append(scalar);
    action.kernel = kernel(symbol, layout);
    return add({.action = action,
                .reads = merged(arguments.reads, arguments.updates),
                .writes = merged(arguments.writes, arguments.updates)});
  }

  /// Copies all of `source` into `target`, at that offset.
  OperationId copy(BufferId source, BufferId target, int64_t offset_bytes = 0) {
    return add(
        make_operation(Copy{{source, 0}, {target, offset_bytes}, {region().buffers[source].size_bytes}}));
  }

  /// Sets every byte of `target`.
  OperationId fill(BufferId target, uint8_t value = 0) {
    return add(make_operation(
        Fill{.target = {target, 0}, .value = value, .columns = region().buffers[target].size_bytes}));
  }

  /// Watches the first bytes of `source`.
  OperationId guard(BufferId source, const Blob& expected) {
    return add(make_operation(Guard{{source, 0}, {expected.size()}, expected, "a download at test.py:7"}));
  }

  /// Takes the latest `count` operations out of the call block, to be the body of a loop or a side of a
  /// branch.
  Block take_block(size_t count) {
    Table<OperationId, Operation>& operations = region().call.operations;
    Block block{{operations.end() - static_cast<ptrdiff_t>(count), operations.end()}};
    operations.resize(operations.size() - count);
    return block;
  }

  OperationId add(Operation operation) {
    editor_->append_eager(std::move(operation));
    return static_cast<OperationId>(region().call.operations.size() - 1);
  }

  /// Moves the latest operation to the load block.
  void move_to_load() {
    region().load.operations.add(std::move(region().call.operations.back()));
    region().call.operations.pop_back();
  }

  /// Values by port name: {{"x", {.before = x}}, {"y", {.after = y}}}. Add every port first.
  void add_case(const std::map<std::string, PortValues>& values) {
    Case added{.call = region().cases.size() + 1};
    for (const Port& each : region().ports) added.values.add(values.at(each.name));
    region().cases.push_back(std::move(added));
  }

  /// The region being built, for what the functions above do not cover.
  Region& region() { return program_->regions.back(); }

  /// The program so far, with its dependencies.
  Program build() const {
    Program result = *program_;
    for (Region& each : result.regions) RegionEditor{result, each, "test"}.finish();
    return result;
  }

 private:
  static std::vector<BufferId> merged(std::vector<BufferId> ids, const std::vector<BufferId>& more) {
    ids.insert(ids.end(), more.begin(), more.end());
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
  }

  BufferId port(const std::string& name, PortRole role, const TensorType& type, const Blob& initial) {
    const BufferId id = buffer(name, BufferKind::kPort, type.size_bytes(), initial);
    region().ports.add({.name = name, .role = role, .type = type, .buffer = id});
    return id;
  }

  KernelId kernel(const std::string& symbol, const std::vector<ByteRange>& layout) {
    for (const KernelId id : program_->kernels.ids()) {
      if (program_->kernels[id].symbol == symbol) return id;
    }
    const ModuleId module =
        module_ ? *module_
                : program_->modules.add({.cubin = Blob::copy_of(bytes_of(symbol)), .library = "test"});
    return program_->kernels.add({.module = module, .symbol = symbol, .parameters = layout});
  }

  std::unique_ptr<Program> program_ = std::make_unique<Program>();  ///< stays in place when the builder moves
  std::optional<RegionEditor> editor_;
  std::optional<ModuleId> module_;
};

}  // namespace leapp
