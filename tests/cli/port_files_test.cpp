// What replay does with ports that the stand-in program does not have.

#include "workflow/port_files.h"

#include <doctest/doctest.h>

#include "base/file.h"
#include "support/program_builder.h"

namespace leapp {
namespace {

std::string saved(const TemporaryFolder& folder, const std::string& name, const Tensor& value) {
  return save_ports({{.name = name, .value = value}}, folder.path()).front().path;
}

TEST_CASE("bfloat16 is saved as safetensors, and can be given back") {
  ProgramBuilder builder;
  const Tensor value{{Dtype::kBfloat16, {2}}, blob_of<uint16_t>({0x3F80, 0xC000})};
  builder.state("h", value.type);
  const TemporaryFolder folder;
  const std::string path = saved(folder, "h", value);
  CHECK(path == folder.path() / "h.safetensors");
  CHECK(read_port_values(builder.build(), {path}) == NamedTensors{{"h", value}});
}

TEST_CASE("a port's own name wins over another's alias") {
  ProgramBuilder builder;
  builder.state("h");
  builder.input("h_in");
  builder.input("x_in");
  const Tensor value{floats(4), blob_of<float>({1, 2, 3, 4})};
  const TemporaryFolder folder;
  const std::string path = saved(folder, "value", value);
  CHECK(read_port_values(builder.build(), {"h=" + path, "h_in=" + path, "x=" + path}) ==
        NamedTensors{{"h", value}, {"h_in", value}, {"x_in", value}});
}

TEST_CASE("with several regions a port is named with its region, in options and in files") {
  ProgramBuilder builder{"first"};
  builder.state("h");
  builder.add_region("second");
  builder.state("h");
  const Tensor value{floats(4), blob_of<float>({1, 2, 3, 4})};
  const TemporaryFolder folder;
  const std::string path = saved(folder, "second/h", value);
  CHECK(path == folder.path() / "second%2Fh.npy");
  CHECK(read_port_values(builder.build(), {"second/h_in=" + path}) == NamedTensors{{"second/h", value}});
}

}  // namespace
}  // namespace leapp
