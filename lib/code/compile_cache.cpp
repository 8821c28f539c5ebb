// An entry is the file compiled/KEY.code: the code, then a digest of the key and the code.

#include "code/compile_cache.h"

#include <sys/stat.h>

#include <cstdlib>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr const char* kEntries = "compiled";
constexpr const char* kExtension = ".code";

std::string seal_of(const std::string& name, ByteSpan code) {
  return to_hex(digest_of(bytes_of(name + to_hex(digest_of(code)))));
}

std::optional<Bytes> read_entry(const fs::path& path) try {
  if (!fs::is_regular_file(path)) return std::nullopt;
  const SharedBytes file = map_file(path);
  const size_t seal_bytes = to_hex(Digest{}).size();
  const ByteSpan code = file.bytes.first(file.bytes.size() - std::min(seal_bytes, file.bytes.size()));
  if (text_of(file.bytes.subspan(code.size())) == seal_of(path.stem(), code))
    return Bytes{code.begin(), code.end()};
  log(LogLevel::kInfo, formatted("the cache entry '{}' is damaged, so it is compiled again", path.string()));
  return std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

void write_entry(const fs::path& path, ByteSpan code) try {
  fs::create_directories(path.parent_path().parent_path());
  mkdir(path.parent_path().c_str(), 0700);  // whoever can write an entry chooses the code that runs
  // AtomicFile would write through a link or into a pipe.
  if (const fs::file_status found = fs::symlink_status(path);
      fs::exists(found) && !fs::is_regular_file(found)) {
    fs::remove(path);
  }
  AtomicFile file{path};
  file.write(code);
  file.write(bytes_of(seal_of(path.stem(), code)));
  file.commit();
} catch (const std::exception&) {
  const Problem problem = current_problem();
  log(LogLevel::kInfo, formatted("compiled code is not cached: {}: {}", problem.summary, problem.cause));
}

CacheUsage visit_entries(const fs::path& folder, bool remove) try {
  CacheUsage usage;
  if (!fs::exists(folder / kEntries)) return usage;
  for (const fs::directory_entry& file : fs::directory_iterator{folder / kEntries}) {
    const bool entry = file.path().extension() == kExtension && parse_digest(file.path().stem().string());
    std::error_code gone;  // another process may be clearing too
    const uint64_t size_bytes = file.file_size(gone);
    if (entry && !gone) usage = {usage.entries + 1, usage.size_bytes + size_bytes};
    if (remove && (entry || file.path().filename().string().starts_with(".leapp-"))) fs::remove(file);
  }
  return usage;
} catch (const fs::filesystem_error& error) {
  throw Error{
      {.summary = formatted("cannot {} the cache in '{}'", remove ? "clear" : "read", folder.string()),
       .cause = error.code().message(),
       .remedy = "check the folder's permissions, or set LEAPP_CACHE_DIR to another"}};
}

}  // namespace

std::optional<fs::path> cache_folder() {
  if (const char* chosen = secure_getenv("LEAPP_CACHE_DIR")) {
    return *chosen == '\0' ? std::nullopt : std::optional<fs::path>{chosen};
  }
  // The XDG rules have a relative path ignored.
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "leapp"}, std::pair{"HOME", ".cache/leapp"}}) {
    const char* root = secure_getenv(variable);
    if (root != nullptr && *root == '/') return fs::path{root} / below;
  }
  return std::nullopt;
}

Bytes cached(const std::optional<fs::path>& folder, const CompileKey& key,
             const std::function<Bytes()>& compile) {
  if (!folder) return compile();
  const std::string whole =
      formatted("{} {} {}", to_hex(digest_of(key.source)), key.architecture, key.compiler);
  const fs::path path = *folder / kEntries / (to_hex(digest_of(bytes_of(whole))) + kExtension);
  if (std::optional<Bytes> code = read_entry(path)) return std::move(*code);
  Bytes code = compile();
  write_entry(path, code);
  return code;
}

CacheUsage measure_cache(const fs::path& folder) { return visit_entries(folder, false); }

CacheUsage clear_cache(const fs::path& folder) { return visit_entries(folder, true); }

}  // namespace leapp
