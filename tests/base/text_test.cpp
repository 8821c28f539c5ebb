#include "base/text.h"

#include <doctest/doctest.h>

namespace leapp {

TEST_CASE("counts, lists and sizes read as prose") {
  CHECK(counted(1, "launch", "launches") == "1 launch");
  CHECK(counted(0, "launch", "launches") == "0 launches");
  CHECK(counted(2, "case") == "2 cases");
  CHECK(joined({}).empty());
  CHECK(joined({"", "a", "a"}, "/") == "/a/a");
  CHECK(size_text(1023) == "1023 B");
  CHECK(size_text(1024) == "1.0 KiB");
  CHECK(size_text(3 << 19) == "1.5 MiB");
  CHECK(size_text(UINT64_MAX) == "16.0 EiB");
}

TEST_CASE("only C++ symbols are demangled") {
  CHECK(demangled("_Z5scalePKfPf") == "scale(float const*, float*)");
  CHECK(demangled("f") == "f");
  CHECK(demangled("_Z!") == "_Z!");
}

TEST_CASE("a kernel's short name has no return type, parameters or anonymous namespace") {
  CHECK(short_kernel_name("_Z5scaleIfEvPT_") == "scale<float>");
  CHECK(short_kernel_name("_ZN12_GLOBAL__N_15applyEPFviE") == "apply");
  CHECK(short_kernel_name("_Z200" + std::string(200, 'k') + "v") == std::string(120, 'k') + "...");
}

TEST_CASE("a long template keeps its function and the longest word of its arguments") {
  const std::string symbol =
      "_ZN5outer5inner10apply_eachILi4ENS0_17multiply_by_gainsIfEESt5arrayIPcLm3EEEEviT0_T1_";
  CHECK(
      kernel_name(symbol).starts_with("outer::inner::apply_each<4, outer::inner::multiply_by_gains<float>"));
  CHECK(short_kernel_name(symbol) == "apply_each<...multiply_by_gains...>");
}

TEST_CASE("UTF-8 is checked strictly") {
  for (const char* text : {"", "plain", "caf\xc3\xa9", "\xe2\x82\xac", "\xf4\x8f\xbf\xbf"})
    CHECK(is_utf8(text));
  for (const char* text :
       {"\x80", "caf\xc3", "\xc3(", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"})
    CHECK(!is_utf8(text));
}

}  // namespace leapp
