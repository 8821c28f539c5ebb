#include <algorithm>

#include "base/text.h"
#include "code/ptx.h"
#include "code/ptx_tokens.h"

namespace leapp {
namespace {

/// A unit starts with `.version 9.0` and `.target sm_75`.
PtxNeeds needs_of_unit(std::string_view unit) {
  PtxTokens tokens{unit};
  if (tokens.next() != ".version") reject_ptx("it does not start with its version");
  const std::string_view version = tokens.next();
  if (tokens.next() != ".target") reject_ptx("it names no target");
  std::string_view target = tokens.next();
  while (!target.empty() && !target.starts_with("sm_") && !target.starts_with("compute_"))
    target = tokens.next();
  const PtxNeeds needs{
      .version = leading_number(version) * 1000 + leading_number(version.substr(version.find('.') + 1)) * 10,
      .architecture = leading_number(target.substr(target.find('_') + 1)),
      .suffix = target.ends_with('a') || target.ends_with('f') ? target.back() : '\0'};
  if (needs.version < 1000 || needs.architecture == 0) reject_ptx("its version or its target is no number");
  return needs;
}

}  // namespace

bool PtxNeeds::compiles_for(uint32_t gpu) const {
  if (suffix == 'a') return gpu == architecture;
  return gpu >= architecture && (suffix == 0 || gpu / 10 == architecture / 10);
}

void PtxNeeds::add(const PtxNeeds& other) {
  version = std::max(version, other.version);
  architecture = std::max(architecture, other.architecture);
  if (suffix != 'a' && other.suffix != 0) suffix = other.suffix;
}

// PTX 7 came with CUDA 11, 8 with 12 and 9 with 13. Late in CUDA 12 its minor number fell one behind.
uint32_t PtxNeeds::driver_version() const {
  return version + (version >= 8060 && version < 9000 ? 4010 : 4000);
}

std::string PtxNeeds::target() const {
  return formatted("sm_{}{}", architecture, std::string(suffix == 0 ? 0 : 1, suffix));
}

std::string PtxNeeds::reach() const {
  if (suffix == 'a') return formatted("sm_{} only", architecture);
  return formatted("sm_{} or later{}", architecture, suffix == 'f' ? " in its family" : "");
}

std::vector<std::string_view> ptx_units(std::string_view ptx) {
  std::vector<std::string_view> units;
  while (true) {
    units.push_back(ptx.substr(0, ptx.find('\0')));
    if (units.back().empty()) reject_ptx("a unit of it is empty");
    if (units.back().size() == ptx.size()) return units;
    ptx.remove_prefix(units.back().size() + 1);
  }
}

PtxNeeds read_ptx_needs(std::string_view ptx) {
  PtxNeeds needs;
  for (const std::string_view unit : ptx_units(ptx)) needs.add(needs_of_unit(unit));
  return needs;
}

}  // namespace leapp
