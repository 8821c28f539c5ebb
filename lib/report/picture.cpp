#include "report/picture.h"

#include <algorithm>
#include <map>
#include <regex>
#include <utility>

#include "base/text.h"
#include "program/dependencies.h"
#include "program/traversal.h"
#include "report/summary.h"

namespace leapp {
namespace {

/// Beyond this many, Graphviz takes minutes, and operations share boxes by their order alone.
constexpr size_t kMostOperations = 2000;
constexpr size_t kCoarseBoxes = 200;

/// From this many, an operation that waits for nothing joins the box of the one that waits for it.
constexpr size_t kCrowded = 40;

using Boxes = std::vector<Box>;

bool has_rows(const Box& box) { return box.kind == BoxKind::kOperations || box.kind == BoxKind::kRemoved; }

/// Makes the boxes in order, with an arrow for every dependency.
class Sketch {
 public:
  Sketch(const Program& program, const Region& region) : program_(program), region_(region) {
    const size_t count = all_operations(region).size() + region.removed.size();
    rows_per_box_ = count > kMostOperations ? count / kCoarseBoxes : 1;
    for (const OperationId id : critical_path(region.call))
      critical_.insert(region.call.operations[id].number);
    for (const Operation& operation : region.load.operations) picture_.at_load.push_back(row_of(operation));
    for (const PortId id : region.ports.ids()) add_source(id);
    for (const Operation& operation : region.call.operations) add_operation(operation);
    for (const RemovedOperation& removed : region.removed) {
      add_row(BoxKind::kRemoved, {removed.number, bare_kernel_name(removed.name)}, removed.after);
    }
    for (const PortId id : region.ports.ids()) add_sink(id);
  }

  Picture take() { return std::move(picture_); }

 private:
  void add_source(PortId id) {
    const Port& port = region_.ports[id];
    if (port.role == PortRole::kOutput) return;
    // Such a port is shown in the region that it came from.
    if (port.origin == PortOrigin::kRemovedRegion && !program_.removed_regions.empty()) return;
    if (!port.pruned) writers_[port.buffer] = picture_.boxes.size();
    picture_.boxes.push_back({BoxKind::kSource, id});
  }

  void add_sink(PortId id) {
    const Port& port = region_.ports[id];
    if (port.role == PortRole::kInput || (port.pruned && port.role == PortRole::kState)) return;
    picture_.boxes.push_back({BoxKind::kSink, id});
    if (!port.pruned) follow_writer(port.role == PortRole::kState ? port.next : port.buffer);
  }

  PictureRow row_of(const Operation& operation) const {
    const Traits traits = traits_of(program_, operation.action);
    return {.number = operation.number,
            .name = traits.kernel != nullptr ? bare_kernel_name(demangled(traits.kernel->symbol))
                                             : kind_name(operation.action),
            .label = operation.label,
            .critical = critical_.contains(operation.number),
            .guard = traits.needs_host};
  }

  void add_operation(const Operation& operation) {
    add_row(BoxKind::kOperations, row_of(operation), numbers_of(region_.call, operation.after));
    add_nested_rows(operation, 1);
    for (const BufferId read : operation.reads) follow_writer(read);
    for (const BufferId written : operation.writes) writers_[written] = picture_.boxes.size() - 1;
  }

  /// The operations in a loop or a branch share its box.
  void add_nested_rows(const Operation& operation, uint32_t depth) {
    const std::vector<std::string> captions = block_captions(operation.action);
    auto caption = captions.begin();
    for_each_operand<Block>(operation.action, [&](const Block& block) {
      std::string when = *caption++;
      for (const Operation& nested : block.operations) {
        PictureRow& row = picture_.boxes.back().rows.emplace_back(row_of(nested));
        row.depth = depth;
        row.when = std::exchange(when, {});
        box_of_[nested.number] = picture_.boxes.size() - 1;
        add_nested_rows(nested, depth + 1);
      }
    });
  }

  void add_row(BoxKind kind, PictureRow row, const std::vector<uint32_t>& after) {
    Boxes& boxes = picture_.boxes;
    if (boxes.empty() || boxes.back().kind != kind || boxes.back().rows.size() >= rows_per_box_) {
      boxes.push_back({kind});
    }
    for (const uint32_t number : after) {
      if (const auto found = box_of_.find(number); found != box_of_.end()) follow(found->second);
    }
    box_of_[row.number] = boxes.size() - 1;
    boxes.back().rows.push_back(std::move(row));
  }

  void follow_writer(BufferId buffer) {
    if (const auto found = writers_.find(buffer); found != writers_.end()) follow(found->second);
  }

  void follow(size_t earlier) {
    if (earlier + 1 < picture_.boxes.size()) picture_.boxes.back().after.insert(earlier);
  }

  const Program& program_;
  const Region& region_;
  size_t rows_per_box_ = 1;
  std::set<uint32_t> critical_;
  std::map<uint32_t, size_t> box_of_;
  std::map<BufferId, size_t> writers_;
  Picture picture_;
};

void drop_implied_arrows(Boxes& boxes) {
  std::vector<std::vector<bool>> ancestors(boxes.size());
  for (size_t index = 0; index < boxes.size(); ++index) {
    std::set<size_t> kept;
    std::vector<bool>& known = ancestors[index];
    if (!boxes[index].after.empty()) known.resize(index);
    for (auto earlier = boxes[index].after.rbegin(); earlier != boxes[index].after.rend(); ++earlier) {
      // Which operations take a port is worth an arrow, even where the order follows from the others.
      if (known[*earlier] && has_rows(boxes[*earlier])) continue;
      kept.insert(*earlier);
      known[*earlier] = true;
      for (size_t i = 0; i < ancestors[*earlier].size(); ++i) known[i] = known[i] || ancestors[*earlier][i];
    }
    boxes[index].after = std::move(kept);
  }
}

/// Moves a box into the one that alone follows it: where it is that one's only predecessor or, if `crowded`,
/// has none of its own. The box left behind has no rows.
void merge_chains(Boxes& boxes, bool crowded) {
  std::vector<size_t> followers(boxes.size());
  for (const Box& box : boxes) {
    for (const size_t earlier : box.after) ++followers[earlier];
  }
  for (Box& box : boxes) {
    const auto can_take = [&](size_t earlier) {
      return has_rows(box) && boxes[earlier].kind == box.kind && followers[earlier] == 1;
    };
    const auto take = [&](size_t earlier) {
      Box taken = std::exchange(boxes[earlier], {});
      box.after.erase(earlier);
      box.after.merge(taken.after);
      taken.rows.insert(taken.rows.end(), box.rows.begin(), box.rows.end());
      box.rows = std::move(taken.rows);
    };
    for (const size_t earlier : std::vector<size_t>{box.after.rbegin(), box.after.rend()}) {
      if (!crowded || box.after.size() == 1 || !can_take(earlier) || !boxes[earlier].after.empty()) continue;
      for (PictureRow& row : boxes[earlier].rows) row.joins = true;
      take(earlier);
    }
    if (box.after.size() == 1 && can_take(*box.after.begin())) take(*box.after.begin());
  }
}

Boxes without_empty(Boxes boxes) {
  Boxes kept;
  std::vector<size_t> places;
  for (Box& box : boxes) {
    places.push_back(kept.size());
    if (has_rows(box) && box.rows.empty()) continue;
    for (const size_t earlier : std::exchange(box.after, {})) box.after.insert(places[earlier]);
    kept.push_back(std::move(box));
  }
  return kept;
}

void mark_critical_arrows(Boxes& boxes) {
  std::optional<size_t> previous;
  for (size_t index = 0; index < boxes.size(); ++index) {
    if (std::ranges::none_of(boxes[index].rows, &PictureRow::critical)) continue;
    boxes[index].critical_after = std::exchange(previous, index);
  }
}

/// The first name among a template's arguments that is neither a namespace nor a wrapper.
std::optional<std::string> telling_argument(std::string arguments) {
  static const std::regex kName{R"([A-Za-z_]\w*(::)?)"};
  static const std::regex kSaysNothing{
      R"(.{0,5}|.*::|gpu_kernel\w*|\w*naryFunctor|ReduceOp|func_wrapper_t|TensorIterator\w*|BFloat16|)"
      R"(anonymous|namespace|unsigned|double|operator|lambda)"};
  arguments.resize(std::min<size_t>(arguments.size(), 1000));
  for (std::sregex_iterator at{arguments.begin(), arguments.end(), kName}, end; at != end; ++at) {
    if (!std::regex_match(at->str(), kSaysNothing)) return at->str();
  }
  return std::nullopt;
}

}  // namespace

Picture picture_of(const Program& program, const Region& region) {
  Picture picture = Sketch{program, region}.take();
  drop_implied_arrows(picture.boxes);
  merge_chains(picture.boxes, all_operations(region).size() + region.removed.size() >= kCrowded);
  picture.boxes = without_empty(std::move(picture.boxes));
  mark_critical_arrows(picture.boxes);
  return picture;
}

std::string bare_kernel_name(std::string name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) name.erase(at, kAnonymous.size());
  if (name.starts_with("std::enable_if<") && name.find("::type ") != std::string::npos) {
    name.erase(0, name.find("::type ") + 7);
  }
  const size_t end = std::min(name.find_first_of("<("), name.size());
  const size_t start = end == 0 ? 0 : name.find_last_of(": ", end - 1) + 1;
  std::string bare = name.substr(start, end - start);
  const bool generic = bare.ends_with("elementwise_kernel") || bare == "reduce_kernel" || bare == "Kernel" ||
                       bare == "Kernel2";
  if (generic && name.substr(end).starts_with('<')) return telling_argument(name.substr(end)).value_or(bare);
  if (bare == "kernel" && start > 2 && name[start - 1] == ':') {
    const size_t scope = name.find_last_of(": ", start - 3) + 1;
    return name.substr(scope, end - scope);
  }
  // Warp adds a hash and this.
  constexpr std::string_view kWarp = "_cuda_kernel_forward";
  if (bare.ends_with(kWarp) && bare.size() > kWarp.size() + 9) bare.resize(bare.size() - kWarp.size() - 9);
  return bare.empty() ? name : bare;
}

}  // namespace leapp
