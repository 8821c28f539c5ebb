#include "program/observations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "program/traversal.h"

namespace leapp {
namespace {

class Encoder {
 public:
  template <typename... Values>
  void put(Values... values) {
    ((bytes_.resize(bytes_.size() + sizeof values), store(bytes_, bytes_.size() - sizeof values, values)),
     ...);
  }

  void put_count(size_t count) { put(static_cast<uint32_t>(count)); }

  void put_text(const std::string& text) {
    put_count(text.size());
    const ByteSpan bytes = bytes_of(text);
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  Blob finish() { return Blob{std::move(bytes_)}; }

 private:
  Bytes bytes_;
};

class Decoder {
 public:
  explicit Decoder(const Region& region) : name_(region.name) {
    require(region.observations.size() <= kMaxObservationBytes);
    bytes_ = region.observations.bytes();
    rest_ = bytes_;
  }

  template <typename Value = uint32_t>
  Value get() {
    return load<Value>(take(sizeof(Value)), 0);
  }

  template <typename Enum>
  Enum get_up_to(Enum last) {
    const auto value = get<Enum>();
    require(value <= last);
    return value;
  }

  std::string get_text() { return std::string{text_of(take(get()))}; }
  void finish() const { require(rest_.empty()); }

  void require(bool holds) const {
    if (holds) return;
    throw Error{{.summary = formatted("cannot read what was observed of region '{}'", name_),
                 .cause = "that part of the trace is malformed or too large",
                 .remedy = "trace the program again"}};
  }

 private:
  ByteSpan take(size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  std::string name_;
  Bytes bytes_;
  ByteSpan rest_;
};

std::vector<BufferObservation> decode_case(Decoder& in) {
  std::vector<BufferObservation> of_case;
  for (uint32_t left = in.get(); left > 0; --left) {
    of_case.push_back({in.get(),
                       in.get<uint8_t>() != 0,
                       in.get(),
                       {in.get_up_to(Fingerprint::Kind::kHashed), in.get<uint64_t>()}});
  }
  return of_case;
}

OperationObservation decode_operation(Decoder& in, size_t cases) {
  OperationObservation operation{in.get_text(), in.get_up_to(HostSource::kDownload)};
  for (uint32_t left = in.get(); left > 0; --left) {
    VaryingWord& word = operation.words.emplace_back(VaryingWord{in.get()});
    while (word.values.size() < cases) word.values.push_back(in.get());
  }
  return operation;
}

}  // namespace

std::string_view describe(HostSource source) {
  switch (source) {
    case HostSource::kRandomOffset: return "a random generator's offset";
    case HostSource::kDownload: return "a value that the host downloaded";
    case HostSource::kCounter: break;
  }
  return "a random seed, or computed from a counter or a clock";
}

uint32_t parameter_word(ByteSpan parameters, uint32_t offset) {
  uint32_t word = 0;
  if (offset < parameters.size())
    std::memcpy(&word, &parameters[offset], std::min(sizeof word, parameters.size() - offset));
  return word;
}

Blob encode_observations(const Observations& observations) {
  Encoder out;
  out.put(observations.eager_operations);
  out.put_count(observations.cases.size());
  for (const std::vector<BufferObservation>& of_case : observations.cases) {
    out.put_count(of_case.size());
    for (const BufferObservation& each : of_case)
      out.put(each.operations_done, each.external, each.buffer, each.contents.kind, each.contents.hash);
  }
  out.put_count(observations.operations.size());
  for (const auto& [number, operation] : observations.operations) {
    out.put(number);
    out.put_text(operation.source_line);
    out.put(operation.source);
    out.put_count(operation.words.size());
    for (const VaryingWord& word : operation.words) {
      assert(word.values.size() == observations.cases.size());
      out.put(word.offset);
      for (const uint32_t value : word.values) out.put(value);
    }
  }
  return out.finish();
}

Observations decode_observations(const Region& region) {
  if (region.observations.empty()) return {};
  Decoder in{region};
  Observations observations{in.get()};
  const uint32_t cases = in.get();
  in.require(cases <= region.cases.size());
  while (observations.cases.size() < cases) observations.cases.push_back(decode_case(in));
  for (uint32_t left = in.get(); left > 0; --left) {
    const uint32_t number = in.get();
    observations.operations[number] = decode_operation(in, cases);
  }
  in.finish();
  return observations;
}

uint32_t count_eager_operations(const Region& region) { return Decoder{region}.get(); }

void trim_observations(Region& region) {
  if (region.observations.empty()) return;
  std::set<uint32_t> buffers;
  std::set<uint32_t> operations;
  for (const Buffer& buffer : region.buffers) buffers.insert(buffer.number);
  for (const Operation* operation : all_operations(region.call)) operations.insert(operation->number);
  Observations observations = decode_observations(region);
  for (std::vector<BufferObservation>& of_case : observations.cases)
    std::erase_if(of_case, [&](const BufferObservation& seen) { return !buffers.contains(seen.buffer); });
  std::erase_if(observations.operations,
                [&](const auto& entry) { return !operations.contains(entry.first); });
  region.observations = encode_observations(observations);
}

std::string_view remedy_for(HostSource source) {
  switch (source) {
    case HostSource::kRandomOffset:
      return "draw from a generator of PyTorch or CuPy that exists before the first call, or draw outside "
             "the region and mark the numbers as an input";
    case HostSource::kDownload: return "keep that value on the GPU";
    case HostSource::kCounter: break;
  }
  return "mark the number that the host passes as an input, or compute it on the GPU";
}

std::vector<std::string> word_texts(std::span<const uint32_t> values) {
  const bool integers = std::ranges::all_of(
      values, [](uint32_t value) { return std::abs(int64_t{static_cast<int32_t>(value)}) < 1 << 24; });
  const bool floats = std::ranges::all_of(values, [](uint32_t value) {
    const float magnitude = std::abs(std::bit_cast<float>(value));
    return magnitude == 0 || (magnitude > 1e-12F && magnitude < 1e12F);
  });
  std::vector<std::string> texts;
  for (const uint32_t value : values) {
    texts.push_back(integers ? std::to_string(static_cast<int32_t>(value))
                    : floats ? formatted("{}", std::bit_cast<float>(value))
                             : formatted("{:#x}", value));
  }
  return texts;
}

}  // namespace leapp
