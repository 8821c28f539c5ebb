#include "tensor/npy.h"

#include "support/problem.h"
#include "support/written.h"

namespace leapp {
namespace {

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran_order = "False", char major = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY" + std::string{major, 0, static_cast<char>(header.size())} +
         std::string(major == 1 ? 1 : 3, 0) + header + data;
}

Tensor read(const std::string& file) { return read_npy(file_of(file), "'x.npy'"); }

void check_refused(const std::string& file, const std::string& words) {
  check_fails(ExitCode::kBadInput, words, [&] { read(file); });
}

}  // namespace

TEST_CASE("every layout of an npy file gives the same tensor") {
  const Tensor plain{{Dtype::kInt16, {2, 3}}, Blob::copy_of(bytes_of("aAbBcCdDeEfF"))};
  for (const char major : {char{1}, char{2}, char{3}}) {
    CHECK(read(npy("'<i2'", "(2, 3)", "aAbBcCdDeEfF", "False", major)) == plain);
  }
  CHECK(read(npy("'>i2'", "(2, 3)", "AaBbCcDdEeFf")) == plain);
  CHECK(read(npy("'<i2'", "(2, 3)", "aAdDbBeEcCfF", "True")) == plain);
  CHECK(read(npy("\">i2\"", "(2L, 3L)", "AaDdBbEeCcFf", "True")) == plain);
}

TEST_CASE("npy files round-trip, with aligned data") {
  for (const TensorType& type :
       {TensorType{Dtype::kFloat64, {}}, TensorType{Dtype::kBool, {5}}, TensorType{Dtype::kFloat16, {2, 0}},
        TensorType{Dtype::kUint32, {2, 1, 3}}}) {
    const Tensor tensor{type, Blob{Bytes(type.size_bytes(), std::byte{1})}};
    const std::string file = written_by([&](const ByteSink& sink) { write_npy(tensor, sink); });
    CHECK(read(file) == tensor);
    CHECK((file.size() - type.size_bytes()) % 64 == 0);
  }
}

TEST_CASE("what no port can hold is refused by name") {
  check_refused(npy("'|O'", "(1,)", "12345678"), "Python objects");
  check_refused(npy("'<c8'", "(1,)", "12345678"), "complex numbers");
  check_refused(npy("[('a', '<f4')]", "(1,)", "1234"), "named fields");
  check_refused(npy("'<U1'", "(1,)", "1234"), "type 'U1'");
  check_refused("PK\x03\x04", ".npz");
}

TEST_CASE("a damaged npy file is refused") {
  const std::string file = npy("'<f4'", "(2,)", "12345678");
  for (size_t size = 0; size < file.size(); ++size) check_refused(file.substr(0, size), "'x.npy'");
  check_refused(npy("'<f4'", "(1152921504606846976,)", ""), "beyond");
  check_refused(npy("'<f4'", "(-1,)", ""), "negative");
  check_refused(npy("'<f4'", "(two,)", ""), "malformed");
  check_refused(replaced(file, "'shape': (2,),", "              "), "malformed");
  check_refused(npy("'<f4'", "()", "1234", "False", 4), "format 4");
}

}  // namespace leapp
