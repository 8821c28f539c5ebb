// Nodes have made-up names, and all text is in HTML-like labels, so that no name of a user's is ever syntax.

#include "report/dot.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "passes/removed.h"
#include "program/dependencies.h"
#include "program/traversal.h"
#include "report/escape.h"
#include "report/picture.h"

namespace leapp {
namespace {

// They differ in lightness or line too, for print and for colour-blind readers.
constexpr const char* kCritical = "#c0262d";
constexpr const char* kFaint = "#6e7781";
constexpr const char* kInk = "#1f2328";
constexpr const char* kCarried = "#7a3fc4";

/// A box with more operations than this counts them by kernel, and lists as many of those.
constexpr size_t kMostRows = 12;

std::string text(std::string_view raw, size_t longest = 80) {
  std::string shown = printable(raw);
  if (shown.size() > longest) {
    while (shown.size() > longest - 2 || !is_utf8(shown)) shown.pop_back();
    shown += "…";
  }
  // Graphviz expands \N and its like in labels.
  std::string escaped;
  for (const char next : xml_escaped(shown)) escaped.append(next == '\\' ? 2 : 1, next);
  return escaped;
}

std::string coloured(const char* colour, const std::string& markup) {
  return markup.empty() ? "" : formatted(R"(<font color="{}">{}</font>)", colour, markup);
}

std::string table_row(const std::string& left, const std::string& right) {
  return formatted("\n      <tr><td align=\"right\">{}</td><td align=\"left\">{}</td></tr>",
                   coloured(kFaint, left), right);
}

std::string name_cell(const PictureRow& row, const char* colour) {
  std::string name = text(row.name, 44) + (row.label.empty() ? " " : " [" + text(row.label, 32) + "] ");
  if (row.guard) name = "◆ " + name;
  if (!row.when.empty()) name = "<i>" + row.when + ":</i> " + name;
  for (uint32_t level = 0; level < row.depth; ++level) name.insert(0, "│ ");
  return row.critical ? coloured(kCritical, "<b>" + name + "</b>") : coloured(colour, name);
}

/// The commonest kernels first.
std::string counted_rows(const std::vector<PictureRow>& rows, const char* colour) {
  std::map<std::pair<std::string, std::string>, std::pair<size_t, PictureRow>> by_name;
  for (const PictureRow& row : rows) {
    auto& [count, first] = by_name.try_emplace({row.name, row.label}, 0, row).first->second;
    ++count;
    first.critical |= row.critical;
  }
  std::vector<std::pair<size_t, PictureRow>> counts;
  counts.reserve(by_name.size());
  for (const auto& [name, entry] : by_name) counts.push_back(entry);
  std::ranges::stable_sort(counts, std::greater{},
                           [](const auto& each) { return std::pair{each.second.guard, each.first}; });
  const auto [first, last] = std::ranges::minmax(rows, {}, &PictureRow::number);
  std::string markup =
      table_row("", coloured(kFaint, formatted("{}, from {} to {}", counted(rows.size(), "operation"),
                                               first.number, last.number)));
  size_t left = rows.size();
  for (const auto& [count, row] : std::span{counts}.first(std::min(counts.size(), kMostRows))) {
    markup += table_row(formatted("{} ×", count), name_cell(row, colour));
    left -= count;
  }
  return left == 0 ? markup : markup + table_row(formatted("{} ×", left), coloured(kFaint, "others"));
}

std::string rows_label(const std::vector<PictureRow>& rows, const char* colour,
                       const std::string& heading = {}) {
  std::string markup = heading.empty() ? "" : table_row("", heading);
  if (rows.size() > kMostRows) {
    markup += counted_rows(rows, colour);
  } else {
    for (const PictureRow& row : rows) {
      markup += table_row(formatted("{}{}", row.joins ? "+ " : "", row.number), name_cell(row, colour));
    }
  }
  return formatted(R"(label=<<table border="0" cellspacing="0" cellpadding="2">{}</table>>)", markup);
}

std::string port_attributes(const Port& port, bool sink) {
  const bool state = port.role == PortRole::kState;
  const char* role = !state                                 ? (sink ? "output" : "input")
                     : sink                                 ? "next state"
                     : port.origin == PortOrigin::kDeclared ? "state"
                                                            : "found state";
  const std::string label = formatted(R"(label=<<b>{} </b><br/><font point-size="9">{} {}</font>>)",
                                      text(port.name), role, to_string(port.type));
  if (port.pruned)
    return formatted(R"({}, style="rounded,dashed", color="{}", fontcolor="{}")", label, kFaint, kFaint);
  return formatted(R"({}, style="rounded,filled", fillcolor="{}", margin="0.12,0.05")", label,
                   state  ? "#e9dcfb"
                   : sink ? "#d3f2d9"
                          : "#d6e9ff");
}

std::string port_node(PortRef port, bool sink) {
  return formatted("r{}_{}{}", index_of(port.region), sink ? "out" : "in", index_of(port.port));
}

std::string carried_arrow(const std::string& from, const std::string& to, const char* label) {
  // Written backwards, so that it does not pull its target below its source.
  return formatted(
      "  {} -> {} [dir=back, style=dashed, weight=0, color=\"{}\", fontcolor=\"{}\", label=\" {}\"];\n", to,
      from, kCarried, kCarried, label);
}

/// Spells one region.
class RegionWriter {
 public:
  RegionWriter(const Program& program, const Region& region, RegionId id)
      : id_(id), region_(region), picture_(picture_of(program, region_)) {}

  std::string write() const {
    std::string kept;
    std::string removed;
    std::string arrows;
    for (size_t index = 0; index < picture_.boxes.size(); ++index) {
      const Box& box = picture_.boxes[index];
      (is_removed(box) ? removed : kept) += formatted("    {} [{}];\n", node(index), attributes(box));
      arrows += arrows_to(index);
    }
    if (!picture_.at_load.empty()) {
      kept += formatted("    r{}_load [{}, fillcolor=\"#fff4cc\"];\n", index_of(id_),
                        rows_label(picture_.at_load, kInk, "<b>once, at load </b>"));
    }
    if (!removed.empty()) {
      kept += formatted(
          "    subgraph cluster_r{}_removed {{\n    label=\"removed by prune\"; fontsize=10; "
          "fontcolor=\"{}\"; style=rounded; color=\"#d0d7de\";\n{}    }}\n",
          index_of(id_), kFaint, removed);
    }
    return formatted("  subgraph cluster_r{} {{\n    label=<{}>;\n{}  }}\n{}", index_of(id_), title(), kept,
                     arrows);
  }

 private:
  static bool is_port(const Box& box) { return box.rows.empty(); }

  bool is_removed(const Box& box) const {
    return box.kind == BoxKind::kRemoved || (is_port(box) && region_.ports[box.port].pruned);
  }

  std::string title() const {
    if (is_dead(region_)) return coloured(kFaint, "<b>" + text(region_.name) + " </b>");
    return formatted(
        R"(<b>{} </b><br align="left"/><font point-size="10" color="{}">{}, {} on the critical path</font><br align="left"/>)",
        text(region_.name), kFaint, counted(all_operations(region_.call).size(), "operation"),
        critical_path(region_.call).size());
  }

  std::string node(size_t index) const {
    const Box& box = picture_.boxes[index];
    if (is_port(box)) return port_node({id_, box.port}, box.kind == BoxKind::kSink);
    return formatted("r{}_box{}", index_of(id_), index);
  }

  std::string attributes(const Box& box) const {
    if (is_port(box)) return port_attributes(region_.ports[box.port], box.kind == BoxKind::kSink);
    if (is_removed(box))
      return formatted(R"({}, style=dashed, color="{}")", rows_label(box.rows, kFaint), kFaint);
    const bool critical = std::ranges::any_of(box.rows, &PictureRow::critical);
    return rows_label(box.rows, kInk) +
           (critical ? formatted(R"(, color="{}", penwidth=1.5)", kCritical) : "");
  }

  std::string arrows_to(size_t index) const {
    const Box& box = picture_.boxes[index];
    std::string arrows;
    for (const size_t earlier : box.after) {
      std::string style = is_removed(box) ? " [style=dashed]" : "";
      if (box.critical_after == earlier)
        style = formatted(R"( [color="{}", penwidth=2, weight=10])", kCritical);
      arrows += formatted("  {} -> {}{};\n", node(earlier), node(index), style);
    }
    if (box.kind != BoxKind::kSink) return arrows;
    if (region_.ports[box.port].role == PortRole::kState) {
      return arrows + carried_arrow(node(index), port_node({id_, box.port}, false), "next call");
    }
    // A trace does not say which removed operation wrote a pruned output, which only goes below the last.
    const auto last =
        std::ranges::find(picture_.boxes.rbegin(), picture_.boxes.rend(), BoxKind::kRemoved, &Box::kind);
    if (!is_removed(box) || last == picture_.boxes.rend()) return arrows;
    return formatted("  {} -> {} [style=invis];\n", node(picture_.boxes.rend() - last - 1), node(index));
  }

  RegionId id_;
  const Region& region_;
  Picture picture_;
};

std::string edge_arrow(const Edge& edge) {
  const std::string from = port_node(edge.from, true);
  const std::string to = port_node(edge.to, false);
  if (edge.to.region <= edge.from.region) return carried_arrow(from, to, "feedback");
  return formatted("  {} -> {} [color=\"{}\", penwidth=2, minlen=2];\n", from, to, kInk);
}

}  // namespace

std::string dot_picture(const Program& program) {
  std::string body;
  for (const RegionId id : program.regions.ids())
    body += RegionWriter{program, program.regions[id], id}.write();
  size_t next_id = program.regions.size();
  for (const auto& [name, ports, removed] : program.removed_regions) {
    const Region region{.name = name, .ports = ports, .removed = removed};
    body += RegionWriter{program, region, static_cast<RegionId>(next_id++)}.write();
  }
  for (const Edge& edge : program.edges) body += edge_arrow(edge);
  return formatted(R"(digraph leapp {{
  graph [fontname=Helvetica, fontsize=13, fontcolor="{0}", style="rounded,filled", color="#8c959f",
         fillcolor="#f6f8fa", labeljust=l, nodesep=0.25, ranksep=0.3, pad=0.1, newrank=true];
  node [fontname=Helvetica, fontsize=11, fontcolor="{0}", shape=box, style=filled, fillcolor=white,
        color="{1}", margin="0.06,0.03", height=0.3];
  edge [fontname=Helvetica, fontsize=10, color="{1}", arrowsize=0.7];
{2}}}
)",
                   kInk, kFaint, body);
}

}  // namespace leapp
