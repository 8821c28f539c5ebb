#include "recover/variation.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"

namespace leapp::recover {
namespace {

constexpr const char* kFrozenValueRemedy =
    "put the value in a device tensor and mark it as an input or as state; draw random numbers outside the "
    "region, and put a model in eval mode; if only the first calls differ, raise --skip";

/// The amount by which a value, one for each steady call, moves with every call of the region, if that is
/// the same each time to within the fraction `slack`.
std::optional<double> steady_increment(const AlignedCalls& aligned, const std::vector<double>& values,
                                       double slack = 0) {
  if (values.size() < 3 || values[0] == values[1]) return std::nullopt;
  const std::span calls = std::span{aligned.calls()}.subspan(aligned.first_steady);
  const auto step = [&](size_t i) {
    return (values[i + 1] - values[i]) / static_cast<double>(calls[i + 1].number - calls[i].number);
  };
  for (size_t i = 1; i + 1 < values.size(); ++i) {
    if (!(std::abs(step(i) - step(0)) <= slack * std::abs(step(0)))) return std::nullopt;
  }
  return step(0);
}

std::vector<int64_t> offsets_of(const AlignedCalls& aligned, const BufferReference& reference) {
  std::vector<int64_t> offsets;
  for (const size_t call : aligned.steady_calls()) offsets.push_back(reference.in_call[call]->offset_bytes);
  return offsets;
}

bool all_equal(const std::vector<int64_t>& values) {
  return std::ranges::count(values, values.back()) == std::ssize(values);
}

std::string listed(const std::vector<int64_t>& values, bool hexadecimal) {
  std::vector<std::string> parts;
  for (const int64_t value : std::span{values}.first(std::min<size_t>(values.size(), 5))) {
    parts.push_back(hexadecimal ? formatted("{:#x}", value) : std::to_string(value));
  }
  return joined(parts);
}

void check_address(const AlignedCalls& aligned, Usage& usage, size_t step, const BufferReference& reference) {
  const std::vector<int64_t> offsets = offsets_of(aligned, reference);
  if (all_equal(offsets) || follows_moving_port(aligned, usage, reference)) return;
  // A pool hands out other addresses in each call, which is harmless, but does not march through them.
  const bool pooled = aligned.journal.start.pools_on || usage.buffers.at(reference.pointer.owner).holds_port;
  if (!steady_increment(aligned, {offsets.begin(), offsets.end()}) && (pooled || !reference.certain)) return;
  throw aligned.refuse(
      formatted("a parameter changes between calls: {} uses its buffer at offsets {}", aligned.describe(step),
                listed(offsets, false)),
      "mark that slice as a port, or index the buffer on the GPU with a counter that is state");
}

/// Which bytes of the parameters matter: those that the code may load, and that are not relocated.
std::vector<bool> plain_loaded_bytes(const Kernel& kernel, size_t size,
                                     const std::vector<BufferReference>& relocated) {
  std::vector<bool> matters(size);
  for (const ByteRange& range : kernel.effects.analysed() ? kernel.effects.loaded : kernel.parameters) {
    for (size_t at = range.offset; at < std::min<size_t>(size, range.offset + range.size_bytes); ++at)
      matters[at] = true;
  }
  for (const BufferReference& word : relocated)
    std::fill_n(matters.begin() + static_cast<ptrdiff_t>(word.pointer.at), sizeof(uint64_t), false);
  return matters;
}

/// Whether a change at this offset surely reaches the code, rather than being stale bytes beside the
/// arguments.
bool change_is_certain(const Kernel& kernel, size_t at) {
  if (kernel.effects.analysed()) return is_small_parameter(kernel, at);
  return std::ranges::any_of(kernel.parameters, [&](const ByteRange& range) {
    return at - range.offset < range.size_bytes &&
           (range.size_bytes == 2 || range.size_bytes == 4 || range.size_bytes == 8);
  });
}

/// Whether the 4-byte word at this offset counts calls or keeps time. `values` holds the word,
/// and `parameters` all the launch's parameter bytes, for each steady call.
bool is_counter(const AlignedCalls& aligned, const Kernel& kernel, const std::vector<ByteSpan>& parameters,
                size_t word, const std::vector<int64_t>& values) {
  constexpr double kRounding = 0.01;
  constexpr double kLeastTimeStep = 1e-9;  // an integer or an address, read as a float, is far smaller
  const bool starts_pair =
      word % sizeof(uint64_t) == 0 && fits(word, sizeof(uint64_t), parameters.back().size());
  std::vector<double> singles;
  std::vector<double> doubles;
  for (size_t i = 0; i < parameters.size(); ++i) {
    singles.push_back(std::bit_cast<float>(static_cast<uint32_t>(values[i])));
    const size_t pair = word / sizeof(double) * sizeof(double);
    if (fits(pair, sizeof(double), parameters[i].size()))
      doubles.push_back(load<double>(parameters[i], pair));
  }
  const std::optional<double> step = steady_increment(aligned, {values.begin(), values.end()});
  if (!step) {
    return std::abs(steady_increment(aligned, singles, kRounding).value_or(0)) > kLeastTimeStep ||
           std::abs(steady_increment(aligned, doubles, kRounding).value_or(0)) > kLeastTimeStep;
  }
  // Stale bytes can advance steadily too. In PyTorch's kernels they hold the driver's own counts of work,
  // which
  // grow by tens or more in a call. In any kernel they can hold a pointer into a growing heap.
  constexpr double kLargestPyTorchStep = 16;
  if (kernel.symbol.starts_with("_ZN2at6native")) return std::abs(*step) <= kLargestPyTorchStep;
  const uint64_t upper = starts_pair ? load<uint64_t>(parameters.back(), word) >> 40 : 0;
  const bool in_user_space = (upper >= 0x55 && upper <= 0x65) || (upper >= 0x70 && upper <= 0x7F);
  return !in_user_space || std::fmod(*step, sizeof(uint64_t)) != 0;
}

void check_parameters(const AlignedCalls& aligned, Usage& usage, size_t step,
                      const journal::LaunchWork& launch) {
  const Kernel& kernel = aligned.journal.kernels[launch.kernel];
  std::vector<ByteSpan> parameters;
  for (const size_t call : aligned.steady_calls()) {
    parameters.emplace_back(aligned.counterparts[call][step]->as<journal::LaunchWork>()->parameters);
  }
  const std::vector<bool> matters =
      plain_loaded_bytes(kernel, launch.parameters.size(), usage.steps[step].stored);
  for (size_t word = 0; word < matters.size(); word += sizeof(uint32_t)) {
    std::vector<int64_t> values(parameters.size());
    bool certain = false;
    for (size_t at = word; at < std::min(word + sizeof(uint32_t), matters.size()); ++at) {
      for (size_t i = 0; matters[at] && i < parameters.size(); ++i) {
        values[i] |= std::to_integer<int64_t>(parameters[i][at]) << 8 * (at - word);
        certain = certain || (parameters[i][at] != parameters.back()[at] && change_is_certain(kernel, at));
      }
    }
    if (all_equal(values)) continue;
    // Vendor kernels get unused host pointers and stale bytes even as whole parameters, and their code is not
    // analysed. For them, only a scalar parameter that counts calls is refused. The proof judges the rest.
    const ByteRange pair{static_cast<uint32_t>(word), sizeof(uint64_t)};
    const bool may_be_pointer =
        std::ranges::count(kernel.parameters, pair) != 0 &&
        std::ranges::all_of(values, [](int64_t value) { return value % 8 == 0 && value > 0xFFFF; });
    const bool refused =
        aligned.journal.modules[kernel.module].vendor
            ? certain && is_counter(aligned, kernel, parameters, word, values) && !may_be_pointer
            : certain || is_counter(aligned, kernel, parameters, word, values);
    if (!refused) {
      usage.steps[step].varying_words.push_back(static_cast<uint32_t>(word));
      continue;
    }
    throw aligned.refuse(
        formatted("a parameter changes between calls: bytes {} to {} of {} were {}; it is likely {}", word,
                  word + 3, aligned.describe(step), listed(values, true),
                  describe(likely_source(aligned, step))),
        kFrozenValueRemedy);
  }
}

void check_fill(const AlignedCalls& aligned, size_t step) {
  std::vector<int64_t> values;
  for (const size_t call : aligned.steady_calls()) {
    values.push_back(aligned.counterparts[call][step]->as<journal::FillWork>()->fill.value);
  }
  if (all_equal(values)) return;
  throw aligned.refuse(formatted("a parameter changes between calls: {} set the values {}",
                                 aligned.describe(step), listed(values, true)),
                       kFrozenValueRemedy);
}

}  // namespace

HostSource likely_source(const AlignedCalls& aligned, size_t step) {
  const KernelId kernel = aligned.captured().steps[step].as<journal::LaunchWork>()->kernel;
  const std::string name = demangled(aligned.journal.kernels[kernel].symbol);
  for (const char* mark : {"Philox", "philox", "curand", "dropout", "distribution", "rand"}) {
    if (name.find(mark) != std::string::npos) return HostSource::kRandomOffset;
  }
  return aligned.captured().first_download < step ? HostSource::kDownload : HostSource::kCounter;
}

bool follows_moving_port(const AlignedCalls& aligned, const Usage& usage, const BufferReference& reference) {
  const std::vector<int64_t> offsets = offsets_of(aligned, reference);
  if (all_equal(offsets)) return false;
  return std::ranges::any_of(usage.buffers.at(reference.pointer.owner).marker_steps, [&](size_t step) {
    std::vector<int64_t> distances = offsets_of(aligned, usage.steps[step].places.front());
    std::ranges::transform(distances, offsets, distances.begin(), std::minus{});
    return all_equal(distances);
  });
}

std::optional<size_t> payload_varies(const AlignedCalls& aligned, size_t step,
                                     const std::vector<BufferReference>& relocated) {
  const auto payload = [&](size_t call) {
    const Blob& bytes = aligned.counterparts[call][step]->as<journal::CopyWork>()->payload;
    if (relocated.empty()) return bytes.digest();
    Bytes plain = bytes.bytes();
    for (const BufferReference& word : relocated) store(plain, word.pointer.at, uint64_t{0});
    return digest_of(plain);
  };
  const Digest captured = payload(aligned.last());
  for (size_t call = aligned.first_steady; call < aligned.last(); ++call) {
    if (payload(call) != captured) return call;
  }
  return std::nullopt;
}

void check_variation(const AlignedCalls& aligned, Usage& usage) {
  for (size_t index = 0; index < usage.steps.size(); ++index) {
    const RecordedStep& step = aligned.captured().steps[index];
    for (const BufferReference* reference : usage.steps[index].references())
      check_address(aligned, usage, index, *reference);
    if (const auto* launch = step.as<journal::LaunchWork>()) check_parameters(aligned, usage, index, *launch);
    if (step.as<journal::FillWork>() != nullptr) check_fill(aligned, index);
  }
}

}  // namespace leapp::recover
