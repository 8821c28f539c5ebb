#include "fuzz/mutate.h"

#include <array>
#include <string>

#include "fuzz/journal_records.h"

namespace leapp::fuzz {
namespace {

constexpr std::array kEdges{"-1",
                            "65535",
                            "4194305",
                            "4294967295",
                            "1099511627776",
                            "1099511627777",
                            "9223372036854775807",
                            "-9223372036854775808",
                            "18446744073709551615"};

std::string with_records_changed(ByteSpan input, std::vector<ByteSpan> records, std::mt19937& random) {
  const auto any = [&] { return records.begin() + static_cast<ptrdiff_t>(random() % records.size()); };
  const auto chosen = any();
  const ByteSpan record = *chosen;
  const auto change = random() % 3;
  if (change != 0) records.erase(chosen);
  if (change != 1) records.insert(any(), record);
  std::string text{text_of(input.first(journal::kHeaderBytes))};
  for (const ByteSpan each : records) text += text_of(each);
  return text;
}

std::string with_number_changed(std::string text, std::mt19937& random) {
  size_t begin = random() % (text.size() + 1);
  while ((begin = text.find_first_of(":[(, ", begin)) != std::string::npos) {
    const size_t end = text.find_first_not_of("-0123456789", ++begin);
    if (end == begin) continue;
    // Half of the time the number keeps to one digit, which is likely another id and keeps the file's layout.
    return text.replace(begin, end - begin,
                        random() % 2 == 0 ? std::to_string(random() % 10) : kEdges[random() % kEdges.size()]);
  }
  return text;
}

}  // namespace

Bytes mutate_structure(ByteSpan input, std::mt19937& random) {
  const auto records =
      text_of(input).starts_with(journal::kMagic) ? records_of(input) : std::vector<ByteSpan>{};
  const std::string text = records.size() > 1 ? with_records_changed(input, records, random)
                                              : with_number_changed(std::string{text_of(input)}, random);
  const ByteSpan bytes = bytes_of(text);
  return {bytes.begin(), bytes.end()};
}

}  // namespace leapp::fuzz
