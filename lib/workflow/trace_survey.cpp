#include "workflow/trace_survey.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>

#include "base/text.h"
#include "journal/survey.h"
#include "program/check.h"

namespace leapp {
namespace {

using journal::Candidate;
using journal::Selector;
using Kind = Selector::Kind;

constexpr size_t kMostListedOfAKind = 12;

/// As one word of a shell's command line.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_:./-", c) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return word + "'";
}

std::string option_for(const Selector& selector) { return "--region " + shell_word(to_string(selector)); }

/// Gives each kernel the plainest name that finds no other.
void shorten_kernel_names(std::vector<Candidate>& candidates) {
  std::map<std::string, std::set<std::string>> symbols;
  for (const Candidate& candidate : candidates) {
    if (candidate.selector.kind != Kind::kKernel) continue;
    for (const std::string& name : journal::spellings_of_kernel(candidate.selector.name))
      symbols[name].insert(candidate.selector.name);
  }
  for (Candidate& candidate : candidates) {
    if (candidate.selector.kind != Kind::kKernel) continue;
    const std::vector<std::string> names = journal::spellings_of_kernel(candidate.selector.name);
    const auto own = std::ranges::find_if(names, [&](const std::string& name) {
      return symbols.at(name).size() == 1 && !name.ends_with("...");
    });
    if (own != names.end()) candidate.selector.name = *own;
  }
}

struct Group {
  Kind kind;
  std::string_view one;
  std::string_view several;
};

/// Those that repeat come first, each in the program's order, so a loop's first kernel is listed first.
std::string lines_of(const Group& group, std::vector<Candidate> candidates) {
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.selector.kind != group.kind || (group.kind == Kind::kKernel && candidate.count < 2);
  });
  std::ranges::stable_partition(candidates, [](const Candidate& candidate) { return candidate.count > 1; });
  std::string lines;
  for (const Candidate& candidate :
       std::span{candidates}.first(std::min(candidates.size(), kMostListedOfAKind))) {
    lines += formatted("\n    {}  ({})", option_for(candidate.selector),
                       counted(candidate.count, group.one, group.several));
  }
  if (candidates.size() > kMostListedOfAKind)
    lines += formatted("\n    and {} more of that kind", candidates.size() - kMostListedOfAKind);
  return lines;
}

/// Whether some call of the region began, even one that was skipped.
bool ran(const Selector& selector, const std::vector<Candidate>& candidates) {
  return std::ranges::any_of(candidates, [&](const Candidate& candidate) {
    if (selector.kind != Kind::kKernel || candidate.selector.kind != Kind::kKernel)
      return candidate.selector == selector;
    return std::ranges::count(journal::spellings_of_kernel(candidate.selector.name), selector.name) != 0;
  });
}

bool has_call(const journal::Journal& journal, const std::string& region) {
  return std::ranges::any_of(journal.events, [&](const journal::Event& event) {
    const auto* begin = std::get_if<journal::CallBegin>(&event);
    return begin != nullptr && begin->region == region;
  });
}

Error nothing_found(const journal::Settings& settings, const std::string& cause) {
  const std::string options = region_options(settings);
  return Error{{.code = ExitCode::kRefused,
                .summary = "cannot export the program",
                .cause = "there is nothing to check against: " + cause,
                .remedy = "mark a region with <leapp/annotate.h> or `leapp_cuda.annotate`" +
                          (options.empty() ? "; the program has no NVTX range and repeats no kernel"
                                           : ", or choose what makes a call:" + options)}};
}

}  // namespace

void check_selectors(const std::vector<Selector>& selectors) {
  std::set<std::string> regions;
  for (const Selector& selector : selectors) {
    const auto bad = [&](std::string cause, std::string remedy) {
      return Error{{.summary = "cannot use " + option_for(selector),
                    .cause = std::move(cause),
                    .remedy = std::move(remedy)}};
    };
    if (selector.name.empty() && selector.kind != Kind::kProfiler)
      throw bad("it has no name", "write nvtx:NAME, kernel:NAME, profiler, or a marked region's name");
    if (!regions.insert(selector.region()).second)
      throw bad(formatted("another --region is called '{}' too", selector.region()), "give only one of them");
    if (regions.size() > kMaxRegions)
      throw bad(formatted("a trace has at most {} regions", kMaxRegions), "give fewer");
  }
}

std::string region_options(const journal::Settings& settings) {
  std::vector<Candidate> candidates = journal::read_survey(settings.folder);
  shorten_kernel_names(candidates);
  std::string lines;
  for (const Group& group :
       {Group{Kind::kMarked, "marked call", "marked calls"}, Group{Kind::kNvtx, "range", "ranges"},
        Group{Kind::kProfiler, "start", "starts"}, Group{Kind::kKernel, "launch", "launches"}}) {
    lines += lines_of(group, candidates);
  }
  return lines;
}

void require_regions_found(const journal::Settings& settings, const journal::Journal& journal) {
  if (journal.failure) return;
  if (settings.regions.empty() && !std::filesystem::exists(settings.journal_path()))
    throw nothing_found(settings, "no call of any region was recorded");
  for (const Selector& selector : settings.regions) {
    if (has_call(journal, selector.region())) continue;
    if (!ran(selector, journal::read_survey(settings.folder)))
      throw nothing_found(settings, formatted("{} matches nothing in the program", option_for(selector)));
    throw Error{{.code = ExitCode::kRefused,
                 .summary = "cannot export the program",
                 .cause = formatted("there is nothing to check against: no call of {} was recorded",
                                    option_for(selector)),
                 .remedy = "run it more often than --skip, in the same process as any other region, and not "
                           "only while a CUDA graph is captured"}};
  }
}

}  // namespace leapp
