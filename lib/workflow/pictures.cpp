#include "workflow/pictures.h"

#include "base/child.h"
#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/text.h"
#include "report/dot.h"

namespace leapp {
namespace fs = std::filesystem;

fs::path require_graphviz() {
  if (const std::optional<fs::path> path = find_on_path("dot")) return *path;
  throw Error{{.summary = "cannot find Graphviz",
               .cause = "there is no `dot` on PATH",
               .remedy =
                   "install it (apt-get install graphviz), or write the picture with `inspect --dot` and "
                   "draw it elsewhere"}};
}

std::string svg_picture(const Program& program) {
  const fs::path dot = require_graphviz();
  const Progress progress{"drawing"};
  const Descriptor source = nameless_file();
  write_all(source.get(), bytes_of(dot_picture(program)), "a temporary file");
  const std::string path = formatted("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), source.get());
  ChildResult result = run_tool({dot.string(), "-Tsvg", path}, std::chrono::minutes{10});
  if (result.succeeded() && !result.output.empty()) return std::move(result.output);
  throw Error{
      {.summary = "Graphviz could not draw the picture",
       .cause = formatted("'{}' {}: {}", dot.string(), result.ending(),
                          result.errors.empty() ? "it printed nothing" : result.errors),
       .remedy = "install Graphviz again, or write the picture with `inspect --dot` and draw it elsewhere"}};
}

}  // namespace leapp
