#include "container/external_data.h"

#include <algorithm>

#include "base/file_set.h"
#include "base/links.h"
#include "base/shared_file.h"
#include "container/frame.h"

namespace leapp {
namespace fs = std::filesystem;

fs::path data_path(const fs::path& model) { return fs::path{model}.concat(".data"); }

const SharedBytes& ExternalData::open(const fs::path& path) {
  const auto found = files_.find(path);
  return found != files_.end() ? found->second : files_.emplace(path, map_shared_file(path)).first->second;
}

fs::path ExternalData::find(const fs::path& location, uint64_t offset,
                            const std::optional<Digest>& checksum) {
  // Usually the data is beside a link's target. A content-addressed store instead links each file separately.
  const std::vector<fs::path> names = link_chain(model_);
  std::vector<fs::path> places(names.size());
  std::ranges::transform(names, places.begin(),
                         [&](const fs::path& name) { return name.parent_path() / location; });
  const auto existing =
      std::ranges::find_if(places, [](const fs::path& place) { return !versions_of(place).empty(); });
  fs::path named = existing != places.end() ? *existing : places.front();
  if (checksum) {
    // A model and its data may have been copied under a new name.
    std::ranges::transform(names, std::back_inserter(places), data_path);
  } else {
    places = {named};
  }
  for (const fs::path& place : places) {
    for (const fs::path& version : versions_of(place)) {
      const SharedBytes& file = open(version);
      if (offset > file.bytes.size()) continue;
      const FrameStart start = peek_frame({file.bytes.subspan(offset), file.owner});
      // Only format 1 has external data without a checksum, so a later format is a killed export's.
      if (checksum ? start.checksum == *checksum : start.version == 1) return version;
    }
  }
  return named;
}

}  // namespace leapp
