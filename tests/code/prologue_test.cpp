// Reads kernels with nvdisasm before and after they get their waits, so that nothing here relies on leapp's
// own idea of the encodings.

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <regex>
#include <sstream>

#include "base/child.h"
#include "code/analysed_corpus.h"
#include "code/elf_image.h"
#include "code/entry_wait.h"

namespace leapp {
namespace {

struct Line {
  std::string text;    ///< without the label, the marks of reuse and nvdisasm's remarks
  std::string opcode;  ///< without its modifiers
  std::string label;
};

struct Listing {
  std::vector<Line> lines;
  std::map<std::string, size_t> labels;

  std::vector<size_t> successors(size_t position) const {
    const Line& line = lines.at(position);
    std::vector<size_t> next;
    if (line.opcode == "BRA") next.push_back(labels.at(line.label));
    if (line.text != "BRA" && line.text != "EXIT") next.push_back(position + 1);
    return next;
  }

  /// The first instruction from there on that does any of the kernel's own work.
  size_t next_work(size_t position) const {
    static const std::regex idle{R"(BRA|ACQBULK|PREEXIT)"};
    while (std::regex_match(lines.at(position).text, idle) && successors(position).front() != position)
      position = successors(position).front();
    return position;
  }
};

std::map<std::string, Listing> listings_of(const Bytes& cubin) {
  const TemporaryFolder folder;
  write_file(folder.path() / "k.cubin", cubin);
  const ChildResult result =
      run_tool({nvdisasm_or_skip(), "-c", folder.path() / "k.cubin"}, std::chrono::minutes{1});
  REQUIRE(result.succeeded());
  const std::regex instruction{R"(\*/ +((?:@\S+ )?(\w+)[^;`]*?) *(?:`\((.*)\))? *;)"};
  const std::regex remarks{R"(\.reuse| *\(\*.*)"};
  std::map<std::string, Listing> listings;
  Listing* current = &listings[""];
  std::istringstream text{result.output};
  std::smatch match;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with(".text.")) {
      current = &listings[line.substr(6, line.size() - 7)];
    } else if (line.starts_with(".L_x_")) {
      current->labels[line.substr(0, line.size() - 1)] = current->lines.size();
    } else if (std::regex_search(line, match, instruction)) {
      current->lines.push_back({std::regex_replace(match.str(1), remarks, ""), match.str(2), match.str(3)});
    }
  }
  return listings;
}

/// The instructions that a thread may run before it has waited.
std::vector<Line> before_the_wait(const Listing& listing) {
  std::vector<Line> found;
  std::set<size_t> seen;
  for (std::vector<size_t> open{0}; !open.empty();) {
    const size_t position = open.back();
    open.pop_back();
    if (listing.lines.at(position).text == "ACQBULK" || !seen.insert(position).second) continue;
    found.push_back(listing.lines[position]);
    std::ranges::copy(listing.successors(position), std::back_inserter(open));
  }
  return found;
}

void check_same_work(const Listing& before, const Listing& after) {
  std::set<std::pair<size_t, size_t>> seen;
  for (std::vector<std::pair<size_t, size_t>> open{{0, 0}}; !open.empty();) {
    const size_t old = before.next_work(open.back().first);
    const size_t now = after.next_work(open.back().second);
    open.pop_back();
    if (!seen.emplace(old, now).second) continue;
    REQUIRE(after.lines[now].text == before.lines[old].text);
    const std::vector<size_t> next = before.successors(old);
    for (size_t way = 0; way < next.size(); ++way) open.emplace_back(next[way], after.successors(now)[way]);
  }
}

std::set<std::string> kernels_of(const Bytes& cubin) {
  std::set<std::string> kernels;
  const ElfImage image{cubin};
  for (const ElfSymbol& symbol : image.symbols()) {
    if (symbol.kernel) kernels.emplace(symbol.name);
  }
  return kernels;
}

TEST_CASE("every path waits before it uses memory, calls or ends, and then does what it did") {
  const std::regex must_wait{
      "(?!LDC|LDL|STL|ULDC)(U?LD|U?ST|ATOM|RED|UBLK|UTMA|TEX|TLD|SU|CALL|RET|BRX|EXIT).*"};
  size_t with_several_waits = 0;
  for (const char* source : {"stores", "pointers", "features", "registers", "neighbours", "tensor_maps"}) {
    Bytes cubin = corpus_cubin(source, 90);
    const std::map<std::string, Listing> before = listings_of(cubin);
    const std::set<std::string> kernels = kernels_of(cubin);
    CHECK((add_entry_waits(cubin, kernels) == kernels));
    const std::map<std::string, Listing> after = listings_of(cubin);
    for (const std::string& kernel : kernels) {
      CAPTURE(kernel);
      for (const Line& line : before_the_wait(after.at(kernel)))
        CHECK_MESSAGE(!std::regex_match(line.opcode, must_wait), line.text);
      check_same_work(before.at(kernel), after.at(kernel));
      CHECK(std::ranges::count(after.at(kernel).lines, "PREEXIT", &Line::text) > 0);
      with_several_waits += std::ranges::count(after.at(kernel).lines, "ACQBULK", &Line::text) > 1 ? 1 : 0;
    }
  }
  CHECK(with_several_waits > 0);
}

TEST_CASE("a kernel finds its thread's index before it waits") {
  Bytes cubin = corpus_cubin("stores", 90);
  add_entry_waits(cubin, {"add"});
  CHECK(std::ranges::count(before_the_wait(listings_of(cubin).at("add")), "S2R", &Line::opcode) > 0);
}

TEST_CASE("a kernel's symbol covers its detours, and other kernels stay as they are") {
  const Bytes original = corpus_cubin("stores", 90);
  Bytes cubin = original;
  add_entry_waits(cubin, {"add"});
  const ElfImage before{original};
  const ElfImage after{cubin};
  for (const ElfSymbol& symbol : after.symbols()) {
    if (!symbol.kernel) continue;
    const ByteSpan code = after.contents(after.sections()[symbol.section]);
    CHECK(symbol.size_bytes == code.size());
    CHECK(std::ranges::equal(code, before.contents(before.sections()[symbol.section])) ==
          (symbol.name != "add"));
  }
}

}  // namespace
}  // namespace leapp
