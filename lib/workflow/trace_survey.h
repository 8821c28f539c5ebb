#pragma once

#include "base/error.h"
#include "journal/reader.h"
#include "journal/settings.h"

namespace leapp {

/// Throws Error for a selector without a name, and for two that would give their regions one name.
void check_selectors(const std::vector<journal::Selector>& selectors);

/// The `--region` options that would find something in the program that has just run, one on each line.
/// Empty if there is none.
std::string region_options(const journal::Settings& settings);

/// Throws a refusal that lists those options, unless the program has a region, and each that was asked for.
void require_regions_found(const journal::Settings& settings, const journal::Journal& journal);

}  // namespace leapp
