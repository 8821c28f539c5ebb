#include "container/bundle_checksum.h"

#include "base/text.h"
#include "container/frame.h"

namespace leapp {
namespace {

// The JSON is compact and its keys are sorted, so this member always comes first.
constexpr std::string_view kOpening = R"({"bundle_checksum":")";
constexpr std::string_view kClosing = R"(",)";
constexpr size_t kDigits = 32;

}  // namespace

std::string with_bundle_checksum(const std::string& metadata, const SharedBytes& bundle) {
  return formatted("{}{}{}{}", kOpening, to_hex(peek_frame(bundle).checksum), kClosing, metadata.substr(1));
}

std::string without_bundle_checksum(const std::string& metadata) {
  if (!named_bundle_checksum(metadata)) return metadata;
  return "{" + metadata.substr(kOpening.size() + kDigits + kClosing.size());
}

std::optional<Digest> named_bundle_checksum(std::string_view metadata) {
  if (!metadata.starts_with(kOpening)) return std::nullopt;
  metadata.remove_prefix(kOpening.size());
  if (metadata.size() < kDigits || !metadata.substr(kDigits).starts_with(kClosing)) return std::nullopt;
  return parse_digest(metadata.substr(0, kDigits));
}

void require_named_bundle(std::string_view metadata, const SharedBytes& bundle, const std::string& name) {
  const std::optional<Digest> named = named_bundle_checksum(metadata);
  if (!named) return;
  const Digest found = peek_frame(bundle).checksum;
  if (found == *named) return;
  throw Error{{.summary = "cannot read " + name,
               .cause = formatted("its external data is another export's: the model names the bundle {}, "
                                  "and the data has {}",
                                  to_hex(*named), to_hex(found)),
               .remedy = "keep the model and the .data file that was exported with it in a folder of their "
                         "own, under their first names, or export the model again"}};
}

}  // namespace leapp
