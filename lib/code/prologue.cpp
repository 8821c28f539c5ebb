#include "code/prologue.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/bytes.h"

namespace leapp {
namespace {

using namespace sm90;
using Code = std::vector<Instruction>;

/// For each instruction, whether it is in the prologue. One that a thread may also reach after its wait, as
/// at the head of a loop, is not. So no thread takes a detour twice.
std::vector<bool> find_prologue(const Code& code, const std::set<size_t>& pinned) {
  const auto size = std::ssize(code);
  std::vector<bool> early(size + 1);  // an instruction of the prologue leads here
  std::vector<bool> late(size + 1);   // another one does
  for (int64_t position = 0; position < size; ++position) {
    const std::optional<int64_t> target = target_of(code[position], position);
    if (target && *target >= 0 && *target <= position) late[*target] = true;
  }
  const auto is_fit = [&](int64_t position) {
    const std::optional<int64_t> target = target_of(code[position], position);
    return !late[position] && is_private(code[position]) && !pinned.contains(position) &&
           (!target || (position < *target && *target < size));
  };
  std::vector<bool> prologue(size);
  early[0] = true;
  for (int64_t position = 0, last = 0; position < size; ++position) {
    // The prologue cannot end with an instruction that must stay where it is.
    last = std::max(last, position);
    while (early[position] && is_fit(last) && !is_movable(code[last])) ++last;
    prologue[position] = early[position] && is_fit(last);
    std::vector<bool>& reached = prologue[position] ? early : late;
    if (falls_through(code[position])) reached[position + 1] = true;
    const std::optional<int64_t> target = target_of(code[position], position);
    if (target && position < *target && *target < size) reached[*target] = true;
  }
  return prologue;
}

/// Adds code behind a kernel.
class Detours {
 public:
  explicit Detours(Code& code) : code_(code) {}

  void add(Instruction instruction) { code_.push_back(instruction); }
  void add_branch(Instruction branch, int64_t target) { add(with_target(branch, next(), target)); }

  /// Returns the position of code that waits, and then jumps to `target`.
  int64_t waiting_way_to(int64_t target) {
    const auto [way, is_new] = ways_.emplace(target, next());
    if (is_new) {
      add(kWait);
      add_branch(kJump, target);
    }
    return way->second;
  }

  /// Puts a jump to what is added next in the place of an instruction, and returns that instruction.
  Instruction leave_at(int64_t position) {
    if (position > 0) code_[position - 1] = without_reuse(code_[position - 1]);
    return without_reuse(std::exchange(code_[position], with_target(kJump, position, next())));
  }

 private:
  int64_t next() const { return std::ssize(code_); }

  Code& code_;
  std::map<int64_t, int64_t> ways_;
};

}  // namespace

std::optional<Code> wait_after_prologue(Code code, const std::set<size_t>& pinned) {
  if (code.empty() || !loads_stack_pointer(code.front())) return std::nullopt;
  size_t padding = 0;
  for (; code.back() == kPadding; code.pop_back()) ++padding;
  if (code.back() != kEndOfCode || pinned.lower_bound(code.size()) != pinned.end()) return std::nullopt;
  const std::vector<bool> prologue = find_prologue(code, pinned);
  if (!prologue.front()) return std::nullopt;

  Detours detours{code};
  for (int64_t position = 0; position < std::ssize(prologue); ++position) {
    if (!prologue[position]) continue;
    std::optional<int64_t> target = target_of(code[position], position);
    if (target && !prologue[*target]) {
      target = detours.waiting_way_to(*target);
      code[position] = with_target(code[position], position, *target);
    }
    const bool ends = falls_through(code[position]) && !prologue[position + 1];
    if (!ends && position != 0) continue;
    const Instruction moved = detours.leave_at(position);
    if (position == 0) detours.add(kStartNext);
    target ? detours.add_branch(moved, *target) : detours.add(moved);
    if (ends) detours.add(kWait);
    detours.add_branch(kJump, position + 1);
  }
  // The GPU fetches instructions ahead, in lines of eight.
  code.resize(round_up(code.size() + padding, 8), kPadding);
  return code;
}

}  // namespace leapp
