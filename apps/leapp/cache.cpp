#include <memory>

#include "code/compile_cache.h"
#include "command.h"

namespace leapp {

Command cache_command() {
  const auto clear = std::make_shared<bool>(false);
  const auto choose = [clear](const std::string& word) { *clear = word == "clear"; };
  const auto run = [clear](const GlobalOptions&, Results& results) {
    CacheReport report{.folder = cache_folder(), .cleared = *clear};
    if (report.folder) report.usage = *clear ? clear_cache(*report.folder) : measure_cache(*report.folder);
    results.publish(report);
  };
  return {.name = "cache",
          .summary = "Describe or empty the cache of code compiled from PTX",
          .example = "leapp cache info",
          .options = {choice_option("ACTION", "", {"info", "clear"}, choose, "info or clear").mandatory()},
          .run = run};
}

}  // namespace leapp
