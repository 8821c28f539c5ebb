// The class of each special register, as the compiler reads it for each architecture.

#include <doctest/doctest.h>

#include <regex>

#include "code/analysed_corpus.h"

namespace leapp {
namespace {

std::string class_of(const Effects& effects) {
  if (!effects.analysed()) return described(effects);
  return effects.reads_clock() ? "changes" : "same";
}

std::string refused(const std::string& name) { return "unsupported: values of the special register " + name; }

std::string expected_class(const std::string& kernel, uint32_t architecture) {
  if (kernel.starts_with("reads_gridid")) return refused("%gridid");
  if (kernel == "reads_current_graph_exec") return refused("%current_graph_exec");
  // From sm_90 on, %nwarpid is part of a register that describes the multiprocessor at run time.
  if (kernel == "reads_nwarpid") return architecture >= 90 ? "changes" : "same";
  static const std::regex changing{"reads_(smid|warpid|clock.*|pm.*|globaltimer.*|envreg(0|3|31))"};
  return std::regex_match(kernel, changing) ? "changes" : "same";
}

TEST_CASE("a special register is the same in a replay, changes by itself, or is refused") {
  for (const uint32_t architecture : kArchitectures) {
    const auto kernels = analyse_corpus("registers", architecture);
    REQUIRE(kernels.size() > 40);
    for (const auto& [name, kernel] : kernels) {
      INFO(formatted("{} for sm_{}", std::string{name}, architecture));
      CHECK(class_of(kernel.effects) == expected_class(name, architecture));
    }
  }
}

TEST_CASE("a special register is found in a function that is compiled separately") {
  CHECK(class_of(analyse_corpus("separate_registers", 90).at("reads_gridid_in_call").effects) ==
        refused("%gridid"));
}

}  // namespace
}  // namespace leapp
