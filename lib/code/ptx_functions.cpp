#include "code/ptx.h"
#include "code/ptx_outline.h"
#include "code/ptx_tokens.h"

namespace leapp {
namespace {

using Kind = PtxItem::Kind;

PtxNames reached_from(const PtxOutline& outline, std::vector<std::string_view> pending) {
  std::multimap<std::string_view, const PtxItem*> by_name;
  pending.insert(pending.end(), outline.outside.begin(), outline.outside.end());
  for (const PtxItem& item : outline.items) {
    by_name.emplace(item.name, &item);
    if (item.name.starts_with('%') || item.name.starts_with("$L__")) pending.push_back(item.name);
  }
  PtxNames reached;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!reached.insert(name).second) continue;
    for (auto [entry, end] = by_name.equal_range(name); entry != end; ++entry) {
      pending.insert(pending.end(), entry->second->uses.begin(), entry->second->uses.end());
    }
  }
  return reached;
}

std::string keep_reached(std::string_view ptx, const PtxOutline& outline,
                         std::vector<std::string_view> roots) {
  if (outline.debug) return std::string{ptx};
  const PtxNames reached = reached_from(outline, std::move(roots));
  std::string text;
  size_t copied = 0;
  for (const PtxItem& item : outline.items) {
    if (reached.contains(item.name)) continue;
    text += ptx.substr(copied, item.begin - copied);
    copied = item.end;
    // What stood on either side must not run together.
    if (!ptx.substr(copied).starts_with('\n')) text += '\n';
  }
  return text.append(ptx.substr(copied));
}

}  // namespace

PtxContents read_ptx(std::string_view ptx) {
  const PtxOutline outline = outline_of(ptx);
  PtxContents contents;
  for (const PtxItem& item : outline.items) {
    if (item.kind == Kind::kVariable) {
      for (const std::string_view name : item.uses) contents.other_names.emplace(name);
    }
    if (item.kind != Kind::kKernel || item.body == 0) continue;
    std::vector<uint32_t>& sizes = contents.kernels[std::string{item.name}] = {};
    for (const PtxParameter& parameter : item.parameters) sizes.push_back(parameter.size_bytes);
  }
  for (const std::string_view name : outline.outside) contents.other_names.emplace(name);
  return contents;
}

std::string remove_other_entries(std::string_view ptx, const std::set<std::string>& keep) {
  const PtxOutline outline = outline_of(ptx);
  std::vector<std::string_view> roots{keep.begin(), keep.end()};
  for (const PtxItem& item : outline.items) {
    if (item.kind == Kind::kVariable) roots.push_back(item.name);
  }
  return keep_reached(ptx, outline, std::move(roots));
}

std::string isolate(std::string_view ptx, const std::set<std::string>& names) {
  return keep_reached(ptx, outline_of(ptx), {names.begin(), names.end()});
}

std::set<std::string> variables_apart_from(std::string_view ptx, const std::set<std::string>& names) {
  const PtxOutline outline = outline_of(ptx);
  if (outline.debug) return {};
  const PtxNames reached = reached_from(outline, {names.begin(), names.end()});
  std::set<std::string> variables;
  for (const PtxItem& item : outline.items) {
    if (item.kind == Kind::kVariable && !reached.contains(item.name)) variables.emplace(item.name);
  }
  return variables;
}

}  // namespace leapp
