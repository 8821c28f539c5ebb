#include "properties/random_program.h"

#include <ranges>
#include "program/traversal.h"
#include "stand_in/fixture.h"

namespace leapp {
namespace {

constexpr int kCalls = 6;

class Inventor {
 public:
  Inventor(std::mt19937_64& random, bool control_flow) : random_(random), control_flow_(control_flow) {
    builder_.alias_output("same_as_y", lasting_.front());
    // No call may rely on what an output's buffer held.
    builder_.copy(lasting_.back(), lasting_[0]);
    builder_.fill(lasting_[1], 0x3F);
    readable_.push_back(weights_);
    builder_.constant("unused", values());
  }

  Program program() {
    for (size_t left = 4 + below(30); left > 0; --left) add_operation();
    for (int call = 0; call < kCalls; ++call) {
      std::map<std::string, PortValues> ports;
      for (const Port& port : builder_.region().ports)
        ports[port.name].before = port.role == PortRole::kInput ? values() : Blob{};
      builder_.add_case(ports);
    }
    Program built = builder_.build();
    for (Kernel& kernel : built.kernels) {
      kernel.effects = {.unknown_because = "", .loaded = kernel.parameters};
      if (kernel.symbol == "gather") kernel.effects.reads.indirect.words = {0};
    }
    return built;
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  float small() { return static_cast<float>(below(17)) / 4 - 2; }
  Blob values() { return blob_of(Floats{small(), small(), small(), small()}); }
  BufferId one_of(const std::vector<BufferId>& ids) { return ids[below(ids.size())]; }

  BufferId new_scratch() { return scratch_.emplace_back(builder_.scratch("scratch")); }
  BufferId writable() { return one_of(scratch_.empty() || below(3) != 0 ? lasting_ : scratch_); }

  /// Mostly what was made last, so that there are chains.
  BufferId readable() { return below(3) == 0 ? readable_.back() : one_of(readable_); }

  /// Somewhere for a write of every byte. No call may rely on what scratch held, so only then is it read.
  BufferId target_other_than(BufferId source) {
    const BufferId target = below(3) == 0 ? new_scratch() : writable();
    if (target == source) return target_other_than(source);
    if (std::ranges::count(readable_, target) == 0) readable_.push_back(target);
    return target;
  }

  /// For what a kernel reaches without a parameter that points to it.
  static void add_effect(std::vector<BufferId>& effects, BufferId id) {
    if (!std::ranges::binary_search(effects, id)) effects.insert(std::ranges::lower_bound(effects, id), id);
  }

  void gather_from(BufferId source) {
    const BufferId table = builder_.constant("table", Blob{Bytes(kCount * sizeof(uint64_t))});
    for (uint64_t i = 0; i < kCount; ++i) {
      builder_.region().buffers[table].relocations.push_back(
          {i * sizeof(uint64_t), {source, static_cast<int64_t>(below(kCount) * sizeof(float))}});
    }
    builder_.each("gather", {.reads = {table}, .writes = {target_other_than(source)}});
    add_effect(builder_.region().call.operations.back().reads, source);
  }

  void count_calls(BufferId source) {
    builder_.each("count_calls", {.reads = {source}, .writes = {target_other_than(source)}});
    Operation& added = builder_.region().call.operations.back();
    add_effect(added.reads, gain_);
    add_effect(added.reads, counter_);
    add_effect(added.writes, counter_);
  }

  /// A copy or a fill in two halves, either first, between which other work may come.
  void transfer_in_halves(BufferId source, BufferId target) {
    const bool copies = source != target && below(2) == 0;
    const auto first = static_cast<int64_t>(8 * below(2));
    for (const int64_t offset : {first, 8 - first}) {
      builder_.add(copies ? make_operation(Copy{{source, offset}, {target, offset}, {8}})
                          : make_operation(Fill{.target = {target, offset}, .value = 0x3F, .columns = 8}));
      if (below(3) == 0) add_operation();
    }
  }

  /// The work that a lasting buffer, or scratch, gets from constants alone.
  void derive_from_weights() {
    const BufferId target = below(3) == 0 ? builder_.persistent("table", values()) : new_scratch();
    if (below(4) == 0) builder_.each("accumulate", {.reads = {weights_}, .updates = {writable_or(target)}});
    builder_.scale(weights_, target, small());
    readable_.push_back(target);
  }

  /// The second may repeat the first, unless the work between them changes something.
  void scale_twice(BufferId source) {
    for (int time = 0; time < 2; ++time) {
      builder_.scale(source, readable_.emplace_back(new_scratch()), below(4) == 0 ? 3 : 2);
      builder_.each("accumulate", {.reads = {readable_.back()}, .updates = {one_of(lasting_)}});
      if (below(3) == 0) add_operation();
    }
  }

  /// Scratch is not read before it is written.
  BufferId writable_or(BufferId target) {
    return builder_.region().buffers[target].kind == BufferKind::kScratch ? one_of(lasting_) : target;
  }

  /// Some operations, which are taken out of the call block. They may not run, so whatever they are the first
  /// to write is filled beforehand.
  Block make_body() {
    const size_t first_operation = builder_.region().call.operations.size();
    const size_t first_buffer = builder_.region().buffers.size();
    ++depth_;
    for (size_t left = below(5); left > 0; --left) add_operation();
    --depth_;
    Block body = builder_.take_block(builder_.region().call.operations.size() - first_operation);
    for (const BufferId id : builder_.region().buffers.ids() | std::views::drop(first_buffer)) {
      const BufferKind kind = builder_.region().buffers[id].kind;
      if (kind == BufferKind::kScratch || kind == BufferKind::kPort) builder_.fill(id, 0x3F);
    }
    return body;
  }

  /// A flag in memory is the byte with a float's sign and exponent.
  void add_control() {
    Flag flag{{one_of(readable_), 3}, 1};
    if (below(3) == 0) {
      const BufferId counter = builder_.scratch("counter", sizeof(uint64_t));
      builder_.add(make_operation(While{flag, below(4) == 0, TripLimit{{counter}, below(4)}, make_body()}));
      return;
    }
    if (below(2) == 0) {
      flag = {{builder_.buffer("condition", BufferKind::kCondition, sizeof(uint32_t))}};
      builder_.each("steer",
                    {.reads = {readable()}, .writes = {flag.address.buffer}, .scalars = {bits(small())}});
    }
    Branch branch{flag, below(3) == 0};
    for (size_t left = 1 + below(2); left > 0; --left) branch.sides.push_back(make_body());
    builder_.add(make_operation(std::move(branch)));
  }

  /// The factor is bound to the second element of `factors`.
  void scale_by_element(BufferId source, BufferId factors) {
    const OperationId id = builder_.scale(source, target_other_than(source), 0);
    Operation& operation = builder_.region().call.operations[id];
    std::get<Launch>(operation.action).bindings = {{16, {{factors, 4}, {Dtype::kFloat32, Dtype::kFloat32}}}};
    operation.reads.push_back(factors);
    sort_unique(operation.reads);
  }

  void add_operation() {
    if (control_flow_ && depth_ < 3 && below(5) == 0) return add_control();
    const BufferId source = readable();
    const BufferId other = one_of(readable_);
    const BufferId updated = writable();
    switch (below(18)) {
      case 14: scale_by_element(source, other); break;
      case 15:
        builder_.add(make_operation(
            Assign{{{source, 4}, {Dtype::kFloat32, Dtype::kFloat32, bits(small()), 2}}, {updated, 8}}));
        break;
      case 13: scale_twice(source); break;
      case 9: transfer_in_halves(source, updated); break;
      case 10: derive_from_weights(); break;
      case 11: builder_.copy(source, readable_.emplace_back(new_scratch())); break;
      case 12: {
        const BufferId result = builder_.output("r" + std::to_string(builder_.region().ports.size()));
        builder_.copy(source, readable_.emplace_back(result));
        break;
      }
      case 0: builder_.fill(target_other_than(source), below(2) * 0x3F); break;
      case 1: builder_.copy(source, target_other_than(source)); break;
      case 2:
        if (source != updated)
          builder_.add(make_operation(Copy{{source, 12}, {updated, 4}, {4, {{2, -4, 8}}}}));
        break;
      case 3: builder_.each("accumulate", {.reads = {source}, .updates = {updated}}); break;
      case 4: builder_.each("clamp_in_place", {.updates = {updated}, .scalars = {bits(small())}}); break;
      case 5: gather_from(source); break;
      case 6: count_calls(source); break;
      case 7:
        if (depth_ == 0) builder_.guard(weights_, builder_.region().buffers[weights_].initial);
        break;
      case 8: builder_.each("add", {.reads = {source, other}, .writes = {target_other_than(source)}}); break;
      default: {
        const BufferId target = target_other_than(source);
        builder_.scale(source, target, small());
      }
    }
  }

  std::mt19937_64& random_;
  bool control_flow_;
  int depth_ = 0;
  KernelBuilder builder_;
  std::vector<BufferId> lasting_{builder_.output("y"),
                                 builder_.output("z"),
                                 builder_.input("a"),
                                 builder_.input("b"),
                                 builder_.state("g", floats(kCount), values()),
                                 builder_.state("h", floats(kCount), values()),
                                 builder_.rebind("h"),
                                 builder_.persistent("p", values())};
  std::vector<BufferId> scratch_;
  std::vector<BufferId> readable_ = lasting_;
  BufferId weights_ = builder_.constant("weights", values());
  BufferId gain_ = builder_.variable("gain", BufferKind::kConstant, blob_of(Floats{small()}));
  BufferId counter_ = builder_.variable("counter", BufferKind::kPersistent, blob_of<uint32_t>({3}));
};

}  // namespace

Program random_program(std::mt19937_64& random, bool control_flow) {
  return Inventor{random, control_flow}.program();
}

}  // namespace leapp
