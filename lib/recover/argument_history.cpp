#include "recover/argument_history.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.h"

namespace leapp::recover {
namespace {

bool all_bits(const Series& series, const auto& holds) {
  return std::ranges::all_of(series, holds, &Sample::bits);
}

bool looks_like(Dtype real, const Series& series) {
  return all_bits(series, [&](uint64_t bits) {
    const double magnitude = std::abs(real_of(real, bits));
    return magnitude == 0 || (magnitude > 1e-20 && magnitude < 1e12);
  });
}

bool looks_like_small_integers(const Series& series) {
  return all_bits(series, [](uint64_t bits) { return std::abs(integer_of(Dtype::kInt32, bits)) < 1 << 24; });
}

/// A seed may look like a float, but a float that moves by a few of its last bits would be no use as a clock.
bool creeps(const Series& series) {
  constexpr int64_t kLargestStep = 16;
  return std::abs(integer_of(Dtype::kInt32, series.back().bits - series.front().bits)) <=
         kLargestStep * static_cast<int64_t>(series.back().call - series.front().call);
}

/// Keeps letters and digits, with one underscore for each run of anything else.
std::string identifier_of(const std::string& text) {
  constexpr size_t kLongest = 64;
  std::string name;
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  name.resize(std::min(name.size(), kLongest));
  if (name.ends_with('_')) name.pop_back();
  return name;
}

}  // namespace

Series ArgumentHistory::series(uint32_t at, uint64_t size_bytes, bool steady_only) const {
  const auto window = windows.find(at - at % 8);
  uint64_t constant = 0;
  std::memcpy(&constant, &captured[at], size_bytes);
  Series result;
  for (const Sample& sample : (window != windows.end() ? window : windows.begin())->second) {
    if (steady_only && sample.call < first_steady_call) continue;
    const uint64_t bits = sample.bits >> 8 * (at % 8) & UINT64_MAX >> (64 - 8 * size_bytes);
    result.push_back({sample.call, window != windows.end() ? bits : constant});
  }
  return result;
}

size_t ArgumentHistory::argument_at(uint32_t at) const {
  return std::max<size_t>(std::ranges::upper_bound(arguments, at, {}, &ByteRange::offset) - arguments.begin(),
                          1) -
         1;
}

bool ArgumentHistory::can_bind(uint32_t at, uint64_t size_bytes) const {
  const ByteRange& argument = arguments[argument_at(at)];
  if (at < argument.offset || !fits(at - argument.offset, size_bytes, argument.size_bytes)) return false;
  for (uint32_t byte = at; byte < at + size_bytes; ++byte) {
    if (taken[byte] || (!loaded[byte] && size_bytes != argument.size_bytes)) return false;
  }
  return true;
}

std::vector<uint32_t> ArgumentHistory::changing_offsets() const {
  std::vector<uint32_t> offsets;
  for (const ChangingBytes& word : words) {
    for (uint32_t byte = 0; byte < sizeof(uint32_t); ++byte) {
      if ((word.changing_bits >> 8 * byte & 0xFF) != 0) offsets.push_back(word.trial.offset + byte);
    }
  }
  return offsets;
}

std::vector<Field> ArgumentHistory::fields_at(uint32_t at) const {
  using enum Dtype;
  std::vector<Field> likely;
  std::vector<Field> unlikely;
  const auto offer = [&](Dtype dtype, bool is_likely) {
    (is_likely ? likely : unlikely).push_back({static_cast<uint32_t>(at - at % size_of(dtype)), dtype});
  };
  const auto looks_like_32_bits = [](const Series& each) {
    return looks_like(kFloat32, each) || looks_like_small_integers(each);
  };
  const uint32_t argument_bytes = arguments[argument_at(at)].size_bytes;
  if (const uint32_t start = at - at % 8; can_bind(start, 8)) {
    const Series low = series(start, 4);
    const Series high = series(start + 4, 4);
    const bool is_pair = looks_like_32_bits(low) && looks_like_32_bits(high);
    const bool low_is_zero = all_bits(low, std::logical_not{});
    const bool is_double =
        looks_like(kFloat64, series(start, 8)) && (!is_pair || (low_is_zero && argument_bytes == 8));
    // In a struct, a number that falls may be an int32 with a zero beside it, which a change of sign must not
    // touch.
    const bool is_long = argument_bytes == 8
                             ? !is_pair || (looks_like_small_integers(low) && !low_is_zero)
                             : !looks_like(kFloat32, low) && all_bits(high, std::logical_not{}) &&
                                   std::ranges::is_sorted(low, {}, &Sample::bits);
    offer(kFloat64, is_double);
    offer(kInt64, is_long);
  }
  if (const uint32_t start = at - at % 4; can_bind(start, 4)) {
    const Series values = series(start, 4);
    const bool is_float = looks_like(kFloat32, values) && !creeps(values);
    offer(kFloat32, is_float);
    offer(kInt32, !is_float);
  }
  if (can_bind(at - at % 2, 2)) {
    for (const Dtype dtype : {kInt16, kFloat16, kBfloat16}) offer(dtype, false);
  }
  if (can_bind(at, 1)) offer(kUint8, false);
  // Part of a wider integer would follow a rule only until it carried.
  const bool is_in_wider = can_bind(at - at % 4, 4);
  std::erase_if(unlikely, [&](const Field& field) {
    return is_in_wider && size_of(field.dtype) < 4 && (!is_floating(field.dtype) || argument_bytes <= 4);
  });
  likely.insert(likely.end(), unlikely.begin(), unlikely.end());
  return likely;
}

void ArgumentHistory::take(uint32_t at, uint64_t size_bytes) {
  for (uint32_t byte = at; byte < at + size_bytes; ++byte) {
    taken[byte] = true;
    const auto word = std::ranges::find(words, byte - byte % 4,
                                        [](const ChangingBytes& each) { return each.trial.offset; });
    if (word != words.end()) word->changing_bits &= ~(0xFFU << 8 * (byte % 4));
  }
  std::erase_if(words, [](const ChangingBytes& word) { return word.changing_bits == 0; });
}

std::string ArgumentHistory::describe_argument(uint32_t at) const {
  if (kind != Kind::kLaunch) return "the value";
  const size_t index = argument_at(at);
  return formatted("the kernel's argument {} of {}{}", index + 1, arguments.size(),
                   index < names.size() ? formatted(" ('{}')", names[index]) : "");
}

std::string ArgumentHistory::port_name(const Field& field) const {
  if (kind != Kind::kLaunch) return kind == Kind::kFill ? "fill_value" : "upload_value";
  const size_t index = argument_at(field.at);
  const std::string kernel = short_kernel_name(symbol);
  const size_t scope = kernel.rfind("::", kernel.find('<'));
  std::string name =
      formatted("{}_{}", identifier_of(scope == std::string::npos ? kernel : kernel.substr(scope)),
                index < names.size() ? identifier_of(names[index]) : formatted("arg{}", index + 1));
  if (size_of(field.dtype) == arguments[index].size_bytes) return name;
  return formatted("{}_{}", name, (field.at - arguments[index].offset) / size_of(field.dtype));
}

}  // namespace leapp::recover
