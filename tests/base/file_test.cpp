#include "base/file.h"

#include <unistd.h>

#include <array>

#include "support/problem.h"

namespace leapp {
namespace {

namespace fs = std::filesystem;

struct Folder {
  TemporaryFolder folder;
  fs::path path = folder.path() / "file";

  std::string contents() const { return std::string{text_of(map_file(path).bytes)}; }
  auto entries() const { return std::distance(fs::directory_iterator{folder.path()}, {}); }
};

TEST_CASE_FIXTURE(Folder, "a file is replaced whole on commit, and keeps its permissions") {
  write_file(path, bytes_of("old"));
  fs::permissions(path, fs::perms::owner_all);
  const SharedBytes mapped = map_file(path);
  AtomicFile file{path};
  file.write(bytes_of("ne"));
  file.write(bytes_of("w!"));
  CHECK(contents() == "old");
  file.commit();
  CHECK(contents() == "new!");
  CHECK(text_of(mapped.bytes) == "old");
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK(entries() == 1);
}

TEST_CASE_FIXTURE(Folder, "a file that is not committed leaves nothing") {
  AtomicFile{path}.write(bytes_of("lost"));
  CHECK(entries() == 0);
}

TEST_CASE_FIXTURE(Folder, "a symbolic link is written through") {
  write_file(path, {});
  CHECK(contents().empty());
  fs::create_symlink(path, folder.path() / "link");
  write_file(folder.path() / "link", bytes_of("through"));
  CHECK(fs::is_symlink(folder.path() / "link"));
  CHECK(contents() == "through");
}

TEST_CASE_FIXTURE(Folder, "a path that cannot be used is named, with the reason") {
  check_fails(ExitCode::kBadInput, path.string(), [&] { map_file(path); });
  check_fails(ExitCode::kBadInput, "it is a folder", [&] { map_file(folder.path()); });
  check_fails(ExitCode::kBadInput, "cannot write", [&] { AtomicFile{path / "below"}; });
  check_fails(ExitCode::kBadInput, "cannot write", [&] { AtomicFile{folder.path()}; });
}

TEST_CASE("a pipe is mapped like a file") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const Descriptor reader{ends[0]};
  write_all(Descriptor{ends[1]}.get(), bytes_of("piped"), "a pipe");
  CHECK(text_of(map_descriptor(reader.get(), "a pipe").bytes) == "piped");
}

TEST_CASE("a temporary folder goes with its contents") {
  fs::path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    write_file(path / "file", bytes_of("text"));
  }
  CHECK(!fs::exists(path));
}

}  // namespace
}  // namespace leapp
