#include "record/event_writer.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace leapp::record {
namespace {

using journal::MemoryKind;

std::string text_of(const Dim3& size) {
  return size[1] == 1 && size[2] == 1 ? std::to_string(size[0])
                                      : formatted("{}x{}x{}", size[0], size[1], size[2]);
}

std::string text_of(const LaunchShape& shape) {
  std::string text = formatted("grid {}, block {}", text_of(shape.grid), text_of(shape.block));
  if (shape.shared_bytes != 0) text += formatted(", {} B shared", shape.shared_bytes);
  if (shape.cluster[0] != 0) text += ", cluster " + text_of(shape.cluster);
  return shape.cooperative ? text + ", cooperative" : text;
}

bool is_device_memory(uint64_t address) {
  unsigned type = 0;
  return driver().cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE;
}

/// Whether the host can read the byte at `address`. A system call merely fails on memory that cannot be read,
/// where a plain read would crash the program.
bool is_readable(uint64_t address) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return true;
  const Descriptor reader{ends[0]};
  const Descriptor writer{ends[1]};
  return write(writer.get(), reinterpret_cast<const void*>(address), 1) == 1;
}

Error bad_marker(const leapp_marker& marker, std::string cause) {
  return Error{{.code = ExitCode::kRefused,
                .summary = formatted("cannot record port '{}' of region '{}'", marker.name, marker.region),
                .cause = std::move(cause),
                .remedy = "check the pointer, type, shape, strides and names given to its marker"}};
}

TensorType type_of(const leapp_marker& marker) {
  const std::optional<Dtype> dtype = dtype_of_code(marker.dtype);
  if (!dtype) throw bad_marker(marker, formatted("{} is not a leapp_dtype", marker.dtype));
  if (marker.rank < 0 || std::cmp_greater(marker.rank, kMaxRank) ||
      (marker.rank > 0 && marker.shape == nullptr)) {
    throw bad_marker(marker,
                     formatted("its rank is {}; it must be 0 to {}, with a shape", marker.rank, kMaxRank));
  }
  TensorType type{*dtype, {marker.shape, marker.shape + marker.rank}};
  if (!type.is_valid())
    throw bad_marker(marker, formatted("its shape is negative or too large: {}", to_string(type)));
  return type;
}

Pattern gather_of(const leapp_marker& marker, const TensorType& type) {
  if (marker.strides == nullptr || type.size_bytes() == 0) return {type.size_bytes()};
  std::vector<int64_t> strides{marker.strides, marker.strides + marker.rank};
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    // Frameworks leave any value in the stride of an axis of one element.
    if (type.shape[axis] == 1) strides[axis] = 0;
    const auto limit = static_cast<int64_t>(kMaxTensorBytes / size_of(type.dtype)) / type.shape[axis];
    if (strides[axis] > limit || strides[axis] < -limit) throw bad_marker(marker, "a stride is too large");
  }
  return gather_pattern(type, strides);
}

PortMeaning meaning_of(const leapp_marker& marker) {
  if (marker.meaning == nullptr) return {};
  const auto checked = [&](const char* text) {
    if (!is_utf8(text)) throw bad_marker(marker, "its kind or one of its element names is not UTF-8");
    return text;
  };
  PortMeaning meaning{marker.meaning->kind != nullptr ? checked(marker.meaning->kind) : ""};
  for (int32_t axis = 0; marker.meaning->element_names != nullptr && axis < marker.rank; ++axis) {
    std::vector<std::string>& names = meaning.element_names.emplace_back();
    const char* const* given = marker.meaning->element_names[axis];
    if (given == nullptr) continue;
    for (; *given != nullptr && std::ssize(names) <= marker.shape[axis]; ++given)
      names.emplace_back(checked(*given));
    if (std::ssize(names) == marker.shape[axis]) continue;
    throw bad_marker(marker, formatted("axis {} has {}, and not as many names before the NULL that ends them",
                                       axis, counted(marker.shape[axis], "element")));
  }
  return meaning;
}

journal::MarkerRole role_of(const leapp_marker& marker) {
  switch (marker.kind) {
    case LEAPP_MARKER_INPUT: return journal::MarkerRole::kInput;
    case LEAPP_MARKER_OUTPUT: return journal::MarkerRole::kOutput;
    case LEAPP_MARKER_STATE: return journal::MarkerRole::kState;
    default: return journal::MarkerRole::kNextState;
  }
}

}  // namespace

std::string text_of_pattern(const Pattern& pattern) {
  std::string text = formatted("{} B", pattern.run_bytes);
  for (const Loop& loop : pattern.loops) {
    text +=
        formatted(" x {} (strides {}, {})", loop.count, loop.source_stride_bytes, loop.target_stride_bytes);
  }
  return text;
}

bool EventWriter::use_context(CUcontext context) {
  const CUdevice device = gpu_.device_of(context);
  if (!device_) {
    device_ = device;
    writer_.write(journal::Start{gpu_.describe_device(device), pools_on_});
  }
  return device == device_;
}

journal::Place EventWriter::place_of(uint64_t address, Extent extent, Detail detail) {
  const journal::Allocation* allocation = memory_.map().containing(address);
  if (allocation == nullptr) {
    if (gpu_.has_context() && is_device_memory(address)) {
      throw NotModelled{"device memory that was imported, or allocated in a way that cannot be seen"};
    }
    return {address};
  }
  if (allocation->kind == MemoryKind::kPinnedHost || allocation->kind == MemoryKind::kManaged)
    return {address};
  if (allocation->kind == MemoryKind::kShared) throw NotModelled{"memory that is imported or mapped twice"};
  if (!use_context(memory_.find(allocation->id)->context)) throw NotModelled{"a second GPU"};
  if (!fits(address + extent.begin - allocation->address, extent.size(), allocation->size_bytes)) {
    throw NotModelled{formatted("{} bytes that do not fit in their allocation of {}", extent.size(),
                                allocation->size_bytes)};
  }
  if (detail != Detail::kSignature) content_tracker_.define(allocation->id);
  return {address, allocation->id};
}

ContentTracker::Ids EventWriter::reach(ContentTracker::Ids roots, Detail detail) {
  return detail == Detail::kContents ? content_tracker_.reach(std::move(roots)) : roots;
}

void EventWriter::define(LiveModule& module) {
  journal::ModuleSeen seen{
      {module.cubin.image, module.cubin.library.file, module.cubin.library.vendor, module.ptx}};
  for (const CubinVariable& variable : module.contents.variables) {
    if (variable.immutable) continue;
    // A variable that the driver cannot find keeps the value that the cubin gives it. Recovery refuses a
    // kernel that writes such a variable.
    const auto id = memory_.add_variable(module.handle, variable.symbol.c_str(), module.context);
    if (!id) continue;
    content_tracker_.define(*id);
    module.variables.push_back(*id);
    seen.variables.push_back({variable.symbol, *id});
  }
  module.id = ModuleId{module_count_};
  if (seen.variables.empty())
    module.id = plain_modules_.emplace(module.cubin.image.digest(), *module.id).first->second;
  if (module.id != ModuleId{module_count_}) return;
  writer_.write(seen);
  ++module_count_;
}

KernelId EventWriter::define(LiveKernel& kernel) {
  if (!kernel.module->id) define(*kernel.module);
  if (!kernel.id) {
    const auto [entry, added] = kernels_.emplace(std::pair{*kernel.module->id, kernel.symbol},
                                                 static_cast<KernelId>(kernels_.size()));
    if (added) writer_.write(journal::KernelSeen{*kernel.module->id, kernel.symbol, kernel.parameters});
    kernel.id = entry->second;
  }
  return *kernel.id;
}

std::optional<journal::Work> EventWriter::work_of(const LaunchRequest& launch, Detail detail) {
  journal::Work work{.signature =
                         formatted("a launch of {}, {}", launch.kernel->identity, text_of(launch.shape))};
  if (detail == Detail::kSignature) return work;
  work.action = journal::LaunchWork{define(*launch.kernel), launch.shape, launch.parameters};
  ContentTracker::Ids roots = content_tracker_.targets_in(launch.parameters);
  std::ranges::copy(launch.kernel->module->variables, std::back_inserter(roots));
  work.reached = reach(std::move(roots), detail);
  return work;
}

std::optional<journal::Work> EventWriter::work_of(const CopyRequest& copy, Detail detail) {
  if (copy.pattern.size_bytes() == 0) return std::nullopt;
  journal::CopyWork action{place_of(copy.source, copy.pattern.source_extent(), detail),
                           place_of(copy.target, copy.pattern.target_extent(), detail), copy.pattern};
  // A copy from host memory to host memory is not GPU work, and is not recorded.
  if (!action.source.allocation && !action.target.allocation) return std::nullopt;
  const char* kind = !action.source.allocation   ? "an upload"
                     : !action.target.allocation ? "a download"
                                                 : "a copy";
  journal::Work work{action, formatted("{} of {}", kind, text_of_pattern(copy.pattern))};
  if (detail == Detail::kSignature) return work;
  ContentTracker::Ids roots;
  if (!action.source.allocation) {
    // An upload's bytes are read now, because the program may change or free them once the driver call
    // returns.
    action.payload = content_tracker_.gather(action.source, action.pattern);
    action.payload.stream([&](ByteSpan payload) { roots = content_tracker_.targets_in(payload); });
  }
  for (const journal::Place* place : {&action.source, &action.target}) {
    if (place->allocation) roots.push_back(*place->allocation);
  }
  work.reached = reach(std::move(roots), detail);
  work.action = std::move(action);
  return work;
}

std::optional<journal::Work> EventWriter::work_of(const FillRequest& fill, Detail detail) {
  const Pattern pattern = simplified(pattern_of(fill.fill));
  if (pattern.size_bytes() == 0) return std::nullopt;
  const journal::Place target = place_of(fill.target, pattern.target_extent(), detail);
  if (!target.allocation) return std::nullopt;
  journal::Work work{
      journal::FillWork{target, fill.fill},
      formatted("a fill of {} in elements of {} B", text_of_pattern(pattern), fill.fill.element_bytes)};
  if (detail != Detail::kSignature) work.reached = reach({*target.allocation}, detail);
  return work;
}

std::optional<journal::Work> EventWriter::work_of(const DecisionRequest& request, Detail /*detail*/) {
  const journal::DecisionWork& decision = request.decision;
  constexpr std::array kNames{"while", "if", "switch"};
  std::string signature =
      formatted("a graph's `{}` node with {}", kNames.at(static_cast<size_t>(decision.kind)),
                counted(decision.sides, "body", "bodies"));
  if (decision.initial) signature += formatted(", starting from {}", *decision.initial);
  return journal::Work{decision, std::move(signature)};
}

std::optional<journal::Work> EventWriter::work_of(const UnmodelledRequest& request, Detail /*detail*/) {
  throw NotModelled{request.what};
}

std::optional<journal::Work> EventWriter::outline(const Request& request) {
  return std::visit([&](const auto& asked) { return work_of(asked, Detail::kSignature); }, request);
}

PendingSubmission EventWriter::prepare(const Batch& batch, CUcontext context, Detail detail) {
  PendingSubmission pending{batch.stream, batch.synchronous, batch.graph_memory};
  if (context != nullptr && !use_context(context)) {
    pending.unmodelled.emplace_back("a second GPU");
    return pending;
  }
  std::vector<uint32_t> sides;  // the present body of each open conditional node
  for (const Request& request : batch.requests) {
    if (const auto* body = std::get_if<BodyRequest>(&request)) {
      sides.pop_back();
      if (body->side) sides.push_back(*body->side);
    }
    try {
      auto work = std::visit([&](const auto& asked) { return work_of(asked, detail); }, request);
      if (!work) continue;
      if (!sides.empty()) work->nesting = {static_cast<uint32_t>(sides.size()), sides.back()};
      if (std::holds_alternative<DecisionRequest>(request)) sides.push_back(0);
      pending.submission.work.push_back(std::move(*work));
    } catch (NotModelled& refused) {
      pending.unmodelled.push_back(std::move(refused.what));
    }
  }
  return pending;
}

void EventWriter::finish(PendingSubmission& pending) {
  journal::Submission& submission = pending.submission;
  if (submission.work.empty()) return;
  gpu_.wait_for(pending.stream, submission.work.back().signature);
  AllocationSet exposed;
  for (journal::Work& work : submission.work) {
    auto* copy = std::get_if<journal::CopyWork>(&work.action);
    if (copy == nullptr) {
      exposed.insert(work.reached.begin(), work.reached.end());
    } else if (copy->target.allocation) {
      exposed.insert(*copy->target.allocation);
    } else {
      copy->payload = content_tracker_.gather(copy->target, reversed(copy->pattern));
      // Whichever function is used, a download to pageable memory has finished when it returns.
      pending.synchronous = pending.synchronous || memory_.map().containing(copy->target.address) == nullptr;
    }
  }
  const bool has_launch = std::ranges::any_of(submission.work, [](const journal::Work& work) {
    return std::holds_alternative<journal::LaunchWork>(work.action);
  });
  submission.changes = content_tracker_.changes(exposed, has_launch);
  submission.stream = stream_id(pending.stream);
  unsigned flags = 0;
  driver().cuStreamGetFlags(pending.stream, &flags);
  submission.blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
  writer_.write(submission);
  if (pending.synchronous) writer_.write(journal::Ordering{submission.stream, journal::kHost});
}

journal::PortMarker EventWriter::describe_port(const leapp_marker& marker, Detail detail) {
  journal::PortMarker port{marker.region, role_of(marker), marker.name, type_of(marker)};
  port.gather = gather_of(marker, port.type);
  if (detail == Detail::kContents) port.meaning = meaning_of(marker);
  if (port.type.size_bytes() == 0) return port;
  const auto address = reinterpret_cast<uint64_t>(marker.data);
  const Extent extent = port.gather.source_extent();
  try {
    port.place = place_of(address, extent, detail);
  } catch (const NotModelled& refused) {
    throw bad_marker(marker, "it names " + refused.what);
  }
  if (detail != Detail::kContents) return port;
  if (port.place.allocation) {
    port.reached = content_tracker_.reach({*port.place.allocation});
  } else if (!is_readable(address + extent.begin) || !is_readable(address + extent.end - 1)) {
    throw bad_marker(marker,
                     formatted("{:#x} is in neither host memory nor a live device allocation", address));
  }
  port.value = content_tracker_.gather(port.place, port.gather);
  return port;
}

std::optional<journal::BufferName> EventWriter::name_buffer(const leapp_marker& marker, std::string name) {
  const journal::Allocation* allocation = memory_.map().containing(reinterpret_cast<uint64_t>(marker.data));
  if (allocation == nullptr) return std::nullopt;
  content_tracker_.define(allocation->id);
  journal::BufferName named{allocation->id, std::move(name)};
  try {
    const TensorType type = type_of(marker);
    if (reinterpret_cast<uint64_t>(marker.data) == allocation->address &&
        type.size_bytes() == allocation->size_bytes && gather_of(marker, type).loops.empty())
      named.type = type;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only a port needs a valid type
  }
  return named;
}

}  // namespace leapp::record
