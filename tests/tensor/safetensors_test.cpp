#include "tensor/safetensors.h"

#include "support/problem.h"
#include "support/written.h"

namespace leapp {
namespace {

std::string with_header(const std::string& header, const std::string& data) {
  const uint64_t size = header.size();
  return std::string{text_of(std::as_bytes(std::span{&size, 1}))} + header + data;
}

Safetensors read(const std::string& file) { return read_safetensors(file_of(file), "'x.safetensors'"); }

std::string write(const Safetensors& contents) {
  return written_by([&](const ByteSink& sink) { write_safetensors(contents, sink); });
}

void check_refused(const std::string& file, const std::string& words) {
  check_fails(ExitCode::kBadInput, words, [&] { read(file); });
}

Tensor tensor(Dtype dtype, const Shape& shape, std::string_view data) {
  return {{dtype, shape}, Blob::copy_of(bytes_of(data))};
}

}  // namespace

TEST_CASE("safetensors round-trip, with every tensor aligned") {
  const Safetensors contents{{{"a \"[{\\/é", tensor(Dtype::kBool, {3}, "xyz")},
                              {"b", tensor(Dtype::kBfloat16, {1, 2}, "BBbb")},
                              {"empty", tensor(Dtype::kFloat32, {0, 2}, "")},
                              {"scalar", tensor(Dtype::kInt64, {}, "SSSSssss")}},
                             {{"key", "value"}}};
  const std::string file = write(contents);
  CHECK(read(file) == contents);
  CHECK(file.ends_with("SSSSssssBBbbxyz"));
  CHECK(file.find("SSSS") % 8 == 0);
  CHECK(read(write({})) == Safetensors{});
  for (size_t size = 0; size < file.size(); ++size) check_refused(file.substr(0, size), "'x.safetensors'");
}

TEST_CASE("a safetensors header is checked against its data") {
  const std::string header = R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},)"
                             R"("b":{"dtype":"I16","shape":[],"data_offsets":[2,4]}})";
  CHECK(read(with_header(header, "1234")).tensors.at("b") == tensor(Dtype::kInt16, {}, "34"));
  check_refused(with_header(header, "12345"), "after its last tensor");
  check_refused(with_header(replaced(header, "[2,4]", "[1,3]"), "1234"), "overlap");
  check_refused(with_header(replaced(header, "[2]", "[3]"), "1234"), "'a' does not have the 3 bytes");
  check_refused(with_header(replaced(header, "[2]", "[1152921504606846976]"), "1234"), "beyond");
  check_refused(with_header(replaced(header, "[2]", "[2.0]"), "1234"), "'shape' is not an integer");
  check_refused(with_header(replaced(header, "U8", "F8_E5M2"), "1234"), "type F8_E5M2");
  check_refused(with_header(replaced(header, "dtype", "type"), "1234"), "'a' lacks 'dtype'");
  check_refused(with_header("{\"a\":" + std::string(1'000'000, '['), ""), "nested");
  check_refused(with_header("{\"a\":", ""), "not valid JSON");
}

TEST_CASE("a tensor cannot take the name of the metadata") {
  check_fails(ExitCode::kBadInput, "reserves",
              [] { write({{{"__metadata__", tensor(Dtype::kUint8, {}, "1")}}}); });
}

}  // namespace leapp
