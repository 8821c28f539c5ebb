#include "recover/variation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

constexpr size_t kMostListed = 5;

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

bool all_equal(const auto& values) { return std::ranges::count(values, values.back()) == std::ssize(values); }

std::string listed(const std::vector<int64_t>& offsets) {
  std::vector<std::string> parts;
  for (const int64_t offset : std::span{offsets}.first(std::min(offsets.size(), kMostListed)))
    parts.push_back(std::to_string(offset));
  return joined(parts);
}

std::string listed(std::span<const uint32_t> words) {
  return joined(word_texts(words.first(std::min(words.size(), kMostListed))));
}

void check_address(const AlignedCalls& aligned, Usage& usage, size_t step, const BufferReference& reference) {
  const std::vector<int64_t> offsets = offsets_of(aligned, reference);
  if (all_equal(offsets) || follows_moving_port(aligned, usage, reference)) return;
  // A pool hands out other addresses in each call, which is harmless, but does not march through them.
  const bool pooled = aligned.journal.start.pools_on || usage.buffers.at(reference.pointer.owner).holds_port;
  if (!steady_increment(aligned, {offsets.begin(), offsets.end()}) && (pooled || !reference.certain)) return;
  throw aligned.refuse(
      formatted("a parameter changes between calls: {} uses its buffer at offsets {}", aligned.describe(step),
                listed(offsets)),
      "mark that slice as a port, or index the buffer on the GPU with a counter that is state");
}

/// Code that indexes a struct at run time counts as loading the whole of every parameter that is wide enough,
/// even a functor or a lambda whose bytes mean nothing on the GPU.
bool may_index_parameters(const Kernel& kernel) {
  const auto is_large = [&](const ByteRange& parameter) {
    return !is_small_parameter(kernel, parameter.offset);
  };
  const auto is_loaded_if_wide = [&](const ByteRange& parameter) {
    return parameter.size_bytes < sizeof(uint64_t) ||
           std::ranges::any_of(
               kernel.effects.loaded,
               [&](const ByteRange& range) {
                 return range.offset <= parameter.offset &&
                        parameter.offset + parameter.size_bytes <= range.offset + range.size_bytes;
               });
  };
  return std::ranges::any_of(kernel.parameters, is_large) &&
         std::ranges::all_of(kernel.parameters, is_loaded_if_wide);
}

/// One 4-byte word of a launch's parameters, across the steady calls and then the watched ones.
struct WordHistory {
  uint32_t offset = 0;
  uint32_t changing_bits = 0;    ///< The bytes that may be loaded and that differed in some call.
  uint32_t loaded_bits = 0;      ///< The bytes that may be loaded and are no pointer.
  std::vector<uint32_t> values;  ///< With zeros in the bytes that are not loaded.
  bool certain = false;          ///< Some changing byte surely reaches the code.
};

/// `captured` is the position of the captured call among `parameters`. A transfer has no kernel.
WordHistory follow_word(const Kernel* kernel, const std::vector<ByteSpan>& parameters, size_t captured,
                        const std::vector<bool>& loaded, uint32_t offset) {
  WordHistory word{offset};
  for (size_t at = offset; at < std::min<size_t>(offset + sizeof(uint32_t), loaded.size()); ++at) {
    if (!loaded[at]) continue;
    const uint32_t bits = 0xFFU << 8 * (at - offset);
    word.loaded_bits |= bits;
    if (std::ranges::all_of(parameters, [&](ByteSpan each) { return each[at] == parameters[captured][at]; }))
      continue;
    word.changing_bits |= bits;
    word.certain = word.certain || kernel == nullptr || change_is_certain(*kernel, at);
  }
  if (word.changing_bits == 0) return word;
  for (const ByteSpan each : parameters)
    word.values.push_back(parameter_word(each, offset) & word.loaded_bits);
  return word;
}

/// Whether the word counts calls or keeps time in the steady calls, whose parameters these are. Such a word
/// may matter only when it reaches some value, which no experiment is sure to try.
bool is_counter(const AlignedCalls& aligned, std::span<const ByteSpan> parameters, const WordHistory& word) {
  constexpr double kRounding = 0.01;
  constexpr double kLeastTimeStep = 1e-9;  // an integer or an address, read as a float, is far smaller
  // Stale bytes can advance steadily too, as counts of work or pointers into a growing heap, but by more.
  constexpr double kLargestCountStep = 16;
  const std::span values = std::span{word.values}.first(parameters.size());
  std::vector<double> singles;
  std::vector<double> doubles;
  for (size_t i = 0; i < parameters.size(); ++i) {
    singles.push_back(std::bit_cast<float>(values[i]));
    const size_t pair = word.offset / sizeof(double) * sizeof(double);
    if (fits(pair, sizeof(double), parameters[i].size()))
      doubles.push_back(load<double>(parameters[i], pair));
  }
  if (all_equal(values)) return false;
  if (const std::optional<double> step = steady_increment(aligned, {values.begin(), values.end()})) {
    if (std::abs(*step) <= kLargestCountStep) return true;
    // An aligned pointer may well look like a float. Only the experiment can tell the two apart.
    if (std::llround(*step) % int64_t{alignof(void*)} == 0) return false;
  }
  return std::abs(steady_increment(aligned, singles, kRounding).value_or(0)) > kLeastTimeStep ||
         std::abs(steady_increment(aligned, doubles, kRounding).value_or(0)) > kLeastTimeStep;
}

/// The values to try in the word, whose recorded value is `recorded`. The first `steady` of its values are
/// those of the steady calls.
ChangingWord values_to_try(const AlignedCalls& aligned, const WordHistory& word, uint32_t recorded,
                           size_t steady) {
  constexpr uint32_t kMostCalls = 1U << 24;
  constexpr uint32_t kGrowthDivisor = 64;  // every one of the next calls is tried, and then ever fewer
  const auto with = [&](uint32_t value, uint32_t bits) { return (recorded & ~bits) | (value & bits); };
  ChangingWord result{word.offset};
  for (const uint32_t value : word.values) result.real_values.push_back(with(value, word.loaded_bits));
  const std::span values = std::span{word.values}.first(steady);
  if (const std::optional<double> step = steady_increment(aligned, {values.begin(), values.end()})) {
    const auto after = [&](uint32_t calls) {
      return recorded + calls * static_cast<uint32_t>(std::llround(*step));
    };
    for (uint32_t calls = 1; calls <= kMostCalls; calls += 1 + calls / kGrowthDivisor)
      result.real_values.push_back(with(after(calls), word.loaded_bits));
  }
  for (const uint32_t value : {~recorded, 0U, ~0U, 0x40404040U, recorded ^ 0x01010101U})
    result.extreme_values.push_back(with(value, word.changing_bits));
  return result;
}

/// Chooses the watched calls whose values an experiment tries, among those that differ from the captured
/// call: each one in which some byte first differs, the last one, and as many evenly spread others as there
/// is room for.
std::map<uint64_t, ByteSpan> choose_watched(ByteSpan captured, const std::vector<bool>& plain,
                                            const StepUsage& usage) {
  constexpr size_t kMostChosen = 16;
  std::vector<bool> varied(plain.size());
  std::map<uint64_t, ByteSpan> chosen;
  std::vector<const StepUsage::WatchedParameters*> others;
  for (const StepUsage::WatchedParameters& watched : usage.watched) {
    bool differs = false;
    for (size_t at = 0; at < plain.size(); ++at) {
      if (!plain[at] || watched.parameters[at] == captured[at]) continue;
      differs = true;
      if (!varied[at]) chosen.emplace(watched.call, watched.parameters);
      varied[at] = true;
    }
    if (differs && !chosen.contains(watched.call)) others.push_back(&watched);
  }
  const size_t room = kMostChosen - std::min(chosen.size(), kMostChosen - 1);
  for (size_t i = 0; i < room && !others.empty(); ++i) {
    const StepUsage::WatchedParameters& other = *others[others.size() - 1 - i * others.size() / room];
    chosen.emplace(other.call, other.parameters);
  }
  return chosen;
}

/// By the call that they are like, the watched calls of which the journal has only the differences.
using Differences = std::multimap<uint64_t, const journal::WatchedValues*>;

/// Fills in the history's windows from every call in which its step ran.
void add_windows(const Capture& capture, const Differences& differences, ArgumentHistory& history) {
  const AlignedCalls& aligned = capture.aligned;
  for (const ChangingBytes& word : history.words) history.windows[word.trial.offset - word.trial.offset % 8];
  const auto add = [&](uint64_t call, ByteSpan bytes, std::span<const journal::WatchedWord> changes = {}) {
    for (auto& [at, series] : history.windows) {
      std::array halves{parameter_word(bytes, at), parameter_word(bytes, at + 4)};
      for (const journal::WatchedWord& change : changes) {
        if (change.offset - at < 8) halves.at((change.offset - at) / 4) = change.value;
      }
      series.push_back({call, std::bit_cast<uint64_t>(halves)});
    }
  };
  for (size_t call = 0; call <= aligned.last(); ++call) {
    const RecordedStep* step = aligned.counterparts[call][history.step];
    if (step == nullptr || step->lent) continue;
    add(aligned.calls()[call].number, value_bytes(*step));
    for (const Bytes& trip : step->other_trips) add(aligned.calls()[call].number, trip);
  }
  uint64_t latest = 0;
  for (const StepUsage::WatchedParameters& watched : capture.usage.steps[history.step].watched) {
    add(watched.call, watched.parameters);
    if (std::exchange(latest, watched.call) == watched.call) continue;
    for (auto [like, end] = differences.equal_range(watched.call); like != end; ++like) {
      add(like->second->number, watched.parameters,
          std::ranges::equal_range(like->second->words, watched.position, {}, &journal::WatchedWord::step));
    }
  }
  for (auto& [at, series] : history.windows) std::ranges::stable_sort(series, {}, &Sample::call);
}

bool follows_changing_download(const AlignedCalls& aligned, size_t step) {
  for (size_t earlier = aligned.captured().first_download; earlier < step; ++earlier) {
    const RecordedStep& download = aligned.captured().steps[earlier];
    // A download that is no longer work has become an output.
    const auto differs = [&](size_t call) {
      return download.work == nullptr ||
             aligned.counterparts[call][earlier]->download()->payload != download.download()->payload;
    };
    if (is_download(download) && std::ranges::any_of(aligned.steady_calls(), differs)) return true;
  }
  return false;
}

/// Says what the history is of.
void describe_step_in(const Capture& capture, ArgumentHistory& history) {
  const AlignedCalls& aligned = capture.aligned;
  const RecordedStep& step = aligned.captured().steps[history.step];
  history.signature = step.signature;
  history.site = step.submission->site;
  history.may_count = step.upload() == nullptr && !follows_changing_download(aligned, history.step);
  history.first_steady_call = aligned.calls()[aligned.first_steady].number;
  history.taken.resize(history.captured.size());
  for (const BufferReference& word : capture.usage.steps[history.step].stored)
    std::fill_n(history.taken.begin() + static_cast<ptrdiff_t>(word.pointer.at), sizeof(uint64_t), true);
  const auto* launch = step.as<journal::LaunchWork>();
  if (launch == nullptr) {
    history.kind = step.upload() != nullptr ? ArgumentHistory::Kind::kUpload : ArgumentHistory::Kind::kFill;
    history.arguments = {{0, static_cast<uint32_t>(history.captured.size())}};
    return;
  }
  const Kernel& kernel = aligned.journal.kernels[launch->kernel];
  history.symbol = kernel.symbol;
  history.arguments = kernel.parameters;
  history.source = likely_source(aligned, history.step);
  const auto names = aligned.journal.argument_names.find(kernel.symbol);
  if (names != aligned.journal.argument_names.end() && names->second.size() == kernel.parameters.size())
    history.names = names->second;
}

/// Gives the step a history if any of its values change.
void follow_values(Capture& capture, const Differences& differences, size_t step, uint32_t operation) {
  const AlignedCalls& aligned = capture.aligned;
  const RecordedStep& captured = aligned.captured().steps[step];
  const StepUsage& usage = capture.usage.steps[step];
  ArgumentHistory history{.operation = operation,
                          .step = step,
                          .captured = value_bytes(captured),
                          .loaded = plain_bytes(aligned.journal, captured, usage)};
  std::vector<Bytes> kept;
  for (const size_t call : aligned.steady_calls()) {
    kept.push_back(value_bytes(*aligned.counterparts[call][step]));
    history.calls.push_back(aligned.calls()[call].number);
  }
  std::vector<ByteSpan> parameters{kept.begin(), kept.end()};
  history.kept_calls = parameters.size();
  for (const auto& [call, bytes] : choose_watched(history.captured, history.loaded, usage)) {
    parameters.push_back(bytes);
    history.calls.push_back(call);
  }
  for (const size_t call : aligned.steady_calls()) {
    for (const Bytes& trip : aligned.counterparts[call][step]->other_trips) {
      if (trip.size() != history.captured.size()) continue;
      parameters.emplace_back(trip);
      history.calls.push_back(aligned.calls()[call].number);
    }
  }
  const std::span steady = std::span{parameters}.first(history.kept_calls);
  const auto* launch = captured.as<journal::LaunchWork>();
  const Kernel* kernel = launch != nullptr ? &aligned.journal.kernels[launch->kernel] : nullptr;
  // Vendor kernels get unused host pointers and stale bytes even as whole parameters.
  const bool vendor = kernel != nullptr && aligned.journal.modules[kernel->module].vendor;
  for (uint32_t offset = 0; offset < history.loaded.size(); offset += sizeof(uint32_t)) {
    const WordHistory word = follow_word(kernel, parameters, steady.size() - 1, history.loaded, offset);
    if (word.changing_bits == 0) continue;
    const bool counts = is_counter(aligned, steady, word);
    history.words.push_back(
        {values_to_try(aligned, word, parameter_word(history.captured, offset), steady.size()),
         word.changing_bits, vendor ? word.certain && counts : word.certain || counts, word.values});
  }
  if (history.words.empty()) return;
  describe_step_in(capture, history);
  add_windows(capture, differences, history);
  capture.questions.histories.push_back(std::move(history));
}

}  // namespace

bool change_is_certain(const Kernel& kernel, size_t at) {
  const auto holder = std::ranges::find_if(
      kernel.parameters, [&](const ByteRange& range) { return at - range.offset < range.size_bytes; });
  const uint32_t size_bytes = holder != kernel.parameters.end() ? holder->size_bytes : 0;
  const bool is_narrow_scalar = size_bytes == 2 || size_bytes == 4;
  if (!kernel.effects.analysed()) return is_narrow_scalar || size_bytes == 8;
  return is_narrow_scalar || (is_small_parameter(kernel, at) && !may_index_parameters(kernel));
}

HostSource likely_source(const AlignedCalls& aligned, size_t step) {
  const KernelId kernel = aligned.captured().steps[step].as<journal::LaunchWork>()->kernel;
  const std::string name = demangled(aligned.journal.kernels[kernel].symbol);
  for (const char* mark : {"Philox", "philox", "curand", "dropout", "distribution", "rand"}) {
    if (name.find(mark) != std::string::npos) return HostSource::kRandomOffset;
  }
  return follows_changing_download(aligned, step) ? HostSource::kDownload : HostSource::kCounter;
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

bool takes_values(const RecordedStep& step, const StepUsage& usage) {
  return step.as<journal::LaunchWork>() != nullptr || step.as<journal::FillWork>() != nullptr ||
         usage.uploads_number;
}

Bytes value_bytes(const RecordedStep& step) {
  if (const auto* launch = step.as<journal::LaunchWork>()) return launch->parameters;
  const auto* work = step.as<journal::FillWork>();
  if (work == nullptr) return step.upload()->payload.bytes();
  const ByteSpan value = std::as_bytes(std::span{&work->fill.value, 1}).first(work->fill.element_bytes);
  return {value.begin(), value.end()};
}

std::vector<bool> plain_bytes(const Journal& journal, const RecordedStep& step, const StepUsage& usage) {
  const auto* launch = step.as<journal::LaunchWork>();
  std::vector<bool> matters(launch != nullptr ? launch->parameters.size() : value_bytes(step).size(),
                            launch == nullptr);
  if (launch == nullptr) return matters;
  const Kernel& kernel = journal.kernels[launch->kernel];
  for (const ByteRange& range : kernel.effects.analysed() ? kernel.effects.loaded : kernel.parameters) {
    for (size_t at = range.offset; at < std::min<size_t>(matters.size(), range.offset + range.size_bytes);
         ++at)
      matters[at] = true;
  }
  for (const BufferReference& word : usage.stored)
    std::fill_n(matters.begin() + static_cast<ptrdiff_t>(word.pointer.at), sizeof(uint64_t), false);
  return matters;
}

void check_variation(Capture& capture) {
  const AlignedCalls& aligned = capture.aligned;
  Differences differences;
  for (const auto& [call, values] : watched_values(aligned)) differences.emplace(values.like, &values);
  uint32_t operation = 0;
  for (size_t index = 0; index < capture.usage.steps.size(); ++index) {
    const RecordedStep& step = aligned.captured().steps[index];
    for (const BufferReference* reference : capture.usage.steps[index].references())
      check_address(aligned, capture.usage, index, *reference);
    if (takes_values(step, capture.usage.steps[index])) follow_values(capture, differences, index, operation);
    if (step.work != nullptr) ++operation;
  }
}

Error changing_argument_refusal(const std::string& region, const ArgumentHistory& history, uint32_t at,
                                bool can_expose) {
  const uint32_t offset = at - at % 4;
  const std::vector<uint32_t>& values =
      std::ranges::find(history.words, offset, [](const ChangingBytes& word) {
        return word.trial.offset;
      })->values;
  const std::span kept = std::span{values}.first(history.kept_calls);
  std::string change = listed(kept);
  if (all_equal(kept)) {
    const auto other = std::ranges::find_if(values, [&](uint32_t value) { return value != kept.back(); });
    const std::vector<std::string> texts = word_texts(std::array{kept.back(), *other});
    change = formatted("{} in the kept calls, and {} in call {}", texts.front(), texts.back(),
                       history.calls.at(other - values.begin()));
  }
  // Skipping calls helps only if the value has settled, as the last two kept calls then show.
  const bool settles = kept.size() > 2 && kept.back() == kept[kept.size() - 2] && kept.front() != kept.back();
  const std::string remedy = formatted("{}{}{}", remedy_for(history.source),
                                       can_expose ? "; or add --expose-scalars, which makes it an input" : "",
                                       settles ? "; if only the first calls differ, raise --skip" : "");
  const std::string what =
      formatted("operation {} ({}){}", history.operation, history.signature, at_site(history.site));
  if (history.kind == ArgumentHistory::Kind::kUpload)
    return refusal(
        region,
        formatted("host dependence: {} sends other bytes in each call, and they are not an input: {}", what,
                  change),
        remedy);
  if (history.kind == ArgumentHistory::Kind::kFill)
    return refusal(region, formatted("a parameter changes between calls: {} set the values {}", what, change),
                   remedy);
  return refusal(
      region,
      formatted("a parameter changes between calls: bytes {} to {} of {}, in {}, were {}; it is likely {}",
                offset, offset + 3, what, history.describe_argument(at), change, describe(history.source)),
      remedy);
}

}  // namespace leapp::recover
