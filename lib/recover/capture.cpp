#include "recover/capture.h"

#include <algorithm>

#include "base/text.h"
#include "program/traversal.h"
#include "recover/checks.h"
#include "recover/nesting.h"
#include "recover/ports.h"
#include "recover/refusal.h"
#include "recover/variation.h"
#include "recover/watch.h"

namespace leapp::recover {
namespace {

using journal::CopyWork;
using journal::MarkerRole;
using journal::PortMarker;

struct HostRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool overlaps(const HostRange& other) const { return begin < other.end && other.begin < end; }
  bool contains(const HostRange& other) const { return begin <= other.begin && other.end <= end; }
};

HostRange range_of(const journal::Place& place, Extent extent) {
  return {place.address + extent.begin, place.address + extent.end};
}

/// Host memory under one or more ports. Replay keeps a copy of it on the device.
struct HostImage {
  HostRange range;
  BufferId buffer{};
  bool filled = false;
  bool downloaded = false;
};

/// Adds the ports, and turns the captured call's steps into operations. Each marker becomes a copy between
/// the port's buffer and the program's tensor, at the marker's place in the order. Throws a refusal if data
/// passes through the host.
class OperationBuilder {
 public:
  OperationBuilder(Capture& capture, const Ports& ports)
      : capture_(capture), aligned_(capture.aligned), call_(aligned_.captured()), ports_(ports) {}

  void run() {
    add_port_buffers();
    add_host_images();
    std::optional<uint64_t> last_stream;
    for (size_t index = 0; index < call_.steps.size(); ++index) {
      const RecordedStep& step = call_.steps[index];
      blocks_.begin_step(index);
      if (step.marker != nullptr) {
        add_marker(*step.marker);
        continue;
      }
      const bool same_stream = std::exchange(last_stream, step.submission->stream) == step.submission->stream;
      const auto add = [&](const auto& work) {
        Operation operation = translate(index, work);
        // A launch may start early only during the work ahead of it in its own stream.
        if (auto* launch = std::get_if<Launch>(&operation.action); launch != nullptr && !same_stream)
          launch->shape.programmatic = false;
        blocks_.add(index, std::move(operation));
      };
      std::visit(Overloaded{add, [&](const journal::DecisionWork&) { blocks_.add_decision(index); }},
                 step.work->action);
      if (step.download() == nullptr && !step.submission->logging) warn_of_work_after_outputs(index);
    }
    blocks_.finish();
    finish_scalars();
  }

 private:
  void add_port_buffers() {
    Region& region = capture_.region;
    region.ports = ports_.ports;
    region.cases = ports_.cases;
    for (const PortId id : region.ports.ids()) {
      Port& port = region.ports[id];
      const bool state = port.role == PortRole::kState;
      port.buffer = capture_.add_buffer(BufferKind::kPort, port.type.size_bytes(),
                                        state ? region.cases.front().values[id].before : Blob{});
      if (state) port.next = capture_.add_buffer(BufferKind::kPort, port.type.size_bytes());
    }
  }

  void add_host_images() {
    std::vector<HostRange> ranges;
    for (const auto& [marker, port] : ports_.of_marker) {
      if (!marker->place.allocation && !marker->value.empty())
        ranges.push_back(range_of(marker->place, marker->gather.source_extent()));
    }
    std::ranges::sort(ranges, {}, &HostRange::begin);
    for (const HostRange& range : ranges) {
      if (images_.empty() || !images_.back().range.overlaps(range)) images_.push_back({range});
      images_.back().range.end = std::max(images_.back().range.end, range.end);
    }
    for (HostImage& image : images_)
      image.buffer = capture_.add_buffer(BufferKind::kScratch, image.range.end - image.range.begin);
  }

  HostImage* image_holding(const HostRange& range) {
    const auto found =
        std::ranges::find_if(images_, [&](const HostImage& image) { return image.range.contains(range); });
    return found != images_.end() ? &*found : nullptr;
  }

  HostImage& image_of(const PortMarker& marker) {
    return *image_holding(range_of(marker.place, marker.gather.source_extent()));
  }

  static Address address_in(const HostImage& image, const journal::Place& place) {
    return {image.buffer, static_cast<int64_t>(place.address - image.range.begin)};
  }

  /// A scalar needs its copy in the host's image only if an upload takes it from there.
  void finish_scalars() {
    std::set<BufferId> read;
    for (const Operation* operation : all_operations(capture_.region.call))
      read.insert(operation->reads.begin(), operation->reads.end());
    for (const auto& [marker, port] : ports_.of_marker) {
      if (!is_scalar(*marker) || !enters(*marker) || image_of(*marker).downloaded) continue;
      const PortMarker* next = call_.marker(MarkerRole::kNextState, marker->name);
      if (marker->role == MarkerRole::kState && !computed_by_host_.contains(next)) continue;
      capture_.scalars[port] = marker;
      if (read.contains(image_of(*marker).buffer)) continue;
      const std::vector<BufferId> own{capture_.region.ports[port].buffer};
      std::erase_if(capture_.region.call.operations,
                    [&](const Operation& each) { return each.reads == own; });
    }
  }

  void add_marker(const PortMarker& marker) {
    if (marker.value.empty()) return;
    if (is_scalar(marker) && !enters(marker) && !image_of(marker).downloaded &&
        is_scalar(*call_.marker(MarkerRole::kState, marker.name))) {
      computed_by_host_.insert(&marker);
      return;
    }
    const Port& port = capture_.region.ports[ports_.of_marker.at(&marker)];
    const Address dense{marker.role == MarkerRole::kNextState ? port.next : port.buffer};
    if (!marker.place.allocation && !enters(marker) && !image_of(marker).filled) {
      throw aligned_.refuse(
          formatted("host dependence: port '{}' is in host memory that no download in the call fills",
                    marker.name),
          "mark the device tensor, or the array that it is downloaded to, before the host changes it");
    }
    if (!marker.place.allocation) image_of(marker).filled = true;
    const Address view = marker.place.allocation ? capture_.address_of(marker.place)
                                                 : address_in(image_of(marker), marker.place);
    const Copy copy =
        enters(marker) ? Copy{dense, view, reversed(marker.gather)} : Copy{view, dense, marker.gather};
    capture_.editor.append(make_operation(copy));
  }

  std::vector<BufferId> buffers_of(const Allocations& allocations) const {
    std::vector<BufferId> buffers;
    for (const AllocationId id : allocations) buffers.push_back(capture_.buffer_ids.at(id));
    std::ranges::sort(buffers);
    return buffers;
  }

  /// Zeroes the words that replay will set, so that the traced process's addresses do not reach the file.
  std::vector<Relocation> relocate(size_t index, Bytes& bytes) const {
    std::vector<Relocation> relocations;
    for (const BufferReference& word : capture_.usage.steps[index].stored) {
      store(bytes, word.pointer.at, uint64_t{0});
      relocations.push_back({word.pointer.at, capture_.address_of(word.pointer)});
    }
    return relocations;
  }

  Operation translate(size_t index, const journal::LaunchWork& work) {
    Launch launch{work.kernel, work.shape, work.parameters};
    launch.relocations = relocate(index, launch.parameters);
    const AllocationAccess& access = capture_.usage.steps[index].access;
    return {
        .action = std::move(launch), .reads = buffers_of(access.reads), .writes = buffers_of(access.writes)};
  }

  Operation translate(size_t /*index*/, const journal::FillWork& work) {
    Fill fill = work.fill;
    fill.target = capture_.address_of(work.target);
    return make_operation(fill);
  }

  Operation translate(size_t index, const CopyWork& work) {
    if (!work.source.allocation) return translate_upload(index, work);
    if (!work.target.allocation) return translate_download(index, work);
    return make_operation(
        Copy{capture_.address_of(work.source), capture_.address_of(work.target), work.pattern});
  }

  /// A dense host port whose value the step's bytes equal in every call. Frameworks stage their transfers
  /// through memory of their own, so the addresses need not agree.
  const PortMarker* port_with_same_bytes(size_t index, bool entering) const {
    const std::span steps =
        entering ? std::span{call_.steps}.first(index) : std::span{call_.steps}.subspan(index);
    for (const RecordedStep& step : steps) {
      const PortMarker* marker = step.marker;
      if (marker == nullptr || marker->place.allocation || enters(*marker) != entering ||
          !marker->gather.loops.empty() || marker->value.empty())
        continue;
      const auto has_same_bytes = [&](size_t call) {
        return aligned_.counterparts[call][index]->as<CopyWork>()->payload ==
               aligned_.calls()[call].marker(marker->role, marker->name)->value;
      };
      if (std::ranges::all_of(aligned_.steady_calls(), has_same_bytes)) return marker;
    }
    return nullptr;
  }

  Operation translate_upload(size_t index, const CopyWork& work) {
    const Address target = capture_.address_of(work.target);
    const HostImage* image = image_holding(range_of(work.source, work.pattern.source_extent()));
    if (image != nullptr && image->filled)
      return make_operation(Copy{address_in(*image, work.source), target, work.pattern});

    const Pattern unpack = reversed(packed(reversed(work.pattern)));
    const std::optional<size_t> call = payload_varies(aligned_, index, capture_.usage.steps[index].stored);
    const PortMarker* marker = call ? port_with_same_bytes(index, true) : nullptr;
    // One number may be a scalar's, or be exposed. `bind_arguments` refuses it otherwise.
    StepUsage& usage = capture_.usage.steps[index];
    usage.uploads_number = call && (marker == nullptr || is_scalar(*marker)) && work.pattern.loops.empty() &&
                           usage.stored.empty() && std::has_single_bit(work.payload.size()) &&
                           work.payload.size() <= sizeof(uint64_t);
    if (call && !usage.uploads_number) {
      if (marker != nullptr) {
        capture_.warn(formatted(
            "{} has the bytes of the input '{}', but takes them from other memory; if the host "
            "ever changes them on the way, the model will not; to rule that out, mark the device tensor",
            aligned_.describe(index), marker->name));
        return make_operation(Copy{address_in(image_of(*marker), marker->place), target, unpack});
      }
      throw aligned_.refuse(
          formatted(
              "host dependence: {} sends other bytes in call {} than in call {}, and they are not an input",
              aligned_.describe(index), aligned_.calls()[*call].number, call_.number),
          "mark that host array as an input, or do the host's part on the GPU");
    }
    const BufferId constant = capture_.add_buffer(BufferKind::kConstant, work.payload.size(), work.payload);
    Buffer& payload = capture_.region.buffers[constant];
    if (!capture_.usage.steps[index].stored.empty()) {
      Bytes bytes = work.payload.bytes();
      payload.relocations = relocate(index, bytes);
      payload.initial = Blob{std::move(bytes)};
    }
    return make_operation(Copy{{constant}, target, unpack});
  }

  /// The host may look at an output that it has downloaded, and choose the call's later work by it.
  void warn_of_work_after_outputs(size_t work) {
    for (const auto& [port, download] : std::exchange(downloaded_outputs_, {})) {
      capture_.risk(
          formatted("the host downloads the output '{}'{}, and then issues {}; if the host ever chooses "
                    "its work by that value, the model will not",
                    port, at_site(call_.steps[download].submission->site), aligned_.describe(work)),
          "download outputs after all the call's GPU work, or mark the device tensor as the output");
    }
  }

  /// Returns the output's marker that sees the bytes which this download leaves on the host, or null.
  const PortMarker* marker_reached(size_t index, const HostRange& range) const {
    for (const RecordedStep& step : std::span{call_.steps}.subspan(index + 1)) {
      const auto* later = step.download();
      if (later != nullptr && later->pattern.loops.empty() &&
          range_of(later->target, later->pattern.target_extent()).contains(range)) {
        return nullptr;
      }
      if (step.marker != nullptr && !step.marker->place.allocation && !enters(*step.marker) &&
          range_of(step.marker->place, step.marker->gather.source_extent()).overlaps(range)) {
        return step.marker;
      }
    }
    return nullptr;
  }

  Operation translate_download(size_t index, const CopyWork& work) {
    const Address source = capture_.address_of(work.source);
    const HostRange range = range_of(work.target, work.pattern.target_extent());
    HostImage* image = image_holding(range);
    if (const PortMarker* marker = image != nullptr ? marker_reached(index, range) : nullptr) {
      image->filled = image->downloaded = true;
      downloaded_outputs_.emplace(marker->name, index);
      return make_operation(Copy{source, address_in(*image, work.target), work.pattern});
    }
    if (const PortMarker* marker = port_with_same_bytes(index, false);
        marker != nullptr && !image_of(*marker).filled) {
      image_of(*marker).filled = image_of(*marker).downloaded = true;
      downloaded_outputs_.emplace(marker->name, index);
      capture_.risk(
          formatted("the output '{}' has the bytes of {}, but is in other memory; if the host ever "
                    "changes them on the way, as a clip would, the model will not",
                    marker->name, aligned_.describe(index)),
          "do that work on the GPU and mark the device tensor, or mark the array that it is downloaded to");
      return make_operation(Copy{source, address_in(image_of(*marker), marker->place), packed(work.pattern)});
    }
    if (const std::optional<size_t> call = payload_varies(aligned_, index, {})) {
      throw aligned_.refuse(
          formatted("host dependence: the host reads {}, which is neither an output nor logging, and gets "
                    "other bytes in call {} than in call {}",
                    aligned_.describe(index), aligned_.calls()[*call].number, call_.number),
          "keep that value on the GPU, mark it as an output, or put the download under "
          "`annotate.logging()` if it does not steer the program");
    }
    const RecordedStep& step = call_.steps[index];
    return make_operation(Guard{source, packed(work.pattern), work.payload,
                                *step.signature + short_site(step.submission->site)});
  }

  Capture& capture_;
  const AlignedCalls& aligned_;
  const Call& call_;
  const Ports& ports_;
  BlockBuilder blocks_{capture_};
  std::vector<HostImage> images_;
  std::set<const PortMarker*> computed_by_host_;  ///< The next values of the states that are scalars.

  /// For each output, the step of its download, until other work has followed that step.
  std::map<std::string, size_t> downloaded_outputs_;
};

/// A table that grows is held twice for a moment, so it is given room for what recovery usually adds to it.
size_t with_room_for_more(size_t count) { return count + count / 8; }

/// Adds a scratch buffer for each allocation that the captured call uses, in order of first use.
void add_buffers(Capture& capture) {
  const Journal& journal = capture.aligned.journal;
  std::vector<std::pair<size_t, AllocationId>> by_first_use;
  by_first_use.reserve(capture.usage.buffers.size());
  for (const auto& [id, tracked] : capture.usage.buffers) by_first_use.emplace_back(tracked.first_step, id);
  std::ranges::sort(by_first_use);
  capture.region.buffers.reserve(with_room_for_more(by_first_use.size()));
  for (const auto& [step, id] : by_first_use) {
    const BufferId buffer = capture.buffer_ids[id] =
        capture.editor.add_eager_buffer({.size_bytes = journal.allocations.at(id).size_bytes});
    if (journal.names.contains(id)) capture.region.buffers[buffer].name = journal.names.at(id).name;
  }
  std::set<ModuleId> modules;
  for (const RecordedStep& step : capture.aligned.captured().steps) {
    if (const auto* launch = step.as<journal::LaunchWork>())
      modules.insert(journal.kernels[launch->kernel].module);
  }
  // A variable of any other module is only memory to this region, and becomes an ordinary buffer.
  for (const ModuleId module : modules) {
    for (const journal::Variable& variable : journal.variables[module]) {
      if (!capture.buffer_ids.contains(variable.allocation)) continue;
      Buffer& buffer = capture.region.buffers[capture.buffer_ids.at(variable.allocation)];
      buffer.global = Global{module, variable.symbol};
      if (buffer.name.empty()) buffer.name = demangled(variable.symbol);
    }
  }
}

}  // namespace

Capture capture_steady_calls(const Journal& journal, const RegionCalls& calls, const Discovery& discovery,
                             std::optional<uint64_t> max_trips, Program& program) {
  Region& region = program.regions.back();
  const auto is_work = [](const RecordedStep& step) { return step.work != nullptr; };
  const auto eager_operations =
      static_cast<uint32_t>(std::ranges::count_if(calls.calls.back().steps, is_work));
  Capture capture{.aligned = align_calls(journal, calls, discovery.first_steady),
                  .region = region,
                  .editor = {program, region, "recovery", eager_operations},
                  .questions = {.marked = calls.boundary == journal::Boundary::kMarkers},
                  .max_trips = max_trips};
  const Ports ports = find_ports(calls);
  capture.usage = find_usage(capture.aligned, capture.questions.caveats);
  add_buffers(capture);
  region.call.operations.reserve(with_room_for_more(eager_operations));
  // A download explains a changing parameter better than the parameter does, so it is refused first.
  OperationBuilder{capture, ports}.run();
  capture.watch_refusal = compare_watched_calls(capture);
  check_variation(capture);
  check_races(capture.aligned, capture.usage);
  return capture;
}

Address Capture::address_of(const journal::Place& place) const {
  return address_of(pointer_to(0, place.address, aligned.journal.allocations.at(*place.allocation)));
}

Copy linear_copy(BufferId source, BufferId target, uint64_t size_bytes) {
  return {{source}, {target}, {size_bytes}};
}

}  // namespace leapp::recover
