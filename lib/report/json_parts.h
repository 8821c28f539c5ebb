#pragma once

// What the JSON reports are made of. Only their own source files include this, as it is slow to compile.

#include <nlohmann/json.hpp>

#include "report/reports.h"
#include "report/summary.h"

namespace leapp {

using Json = nlohmann::ordered_json;

/// An array of what `convert` gives for each item.
template <typename Items, typename Convert>
Json json_array(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

/// The members that a port has in every report.
Json port_json(const std::string& name, PortRole role, const TensorType& type);

Json target_json(const Target& target);

/// A region's name, ports, totals and notes.
Json region_json(const Region& region);

Json edges_json(const Program& program);

/// All that `inspect` says of a file.
Json file_json(const ProgramFile& file);

}  // namespace leapp
