#include "report/escape.h"

#include <doctest/doctest.h>

#include <set>

#include "base/text.h"
#include "report/columns.h"

namespace leapp {
namespace {

TEST_CASE("printable text keeps letters and spells out what a terminal would obey") {
  CHECK(printable("скорость 速度 <a&b>") == "скорость 速度 <a&b>");
  CHECK(printable("a\x1b[2J\r\n") == "a\\x1B[2J\\x0D\\x0A");
  CHECK(printable(std::string{"\0\x7f", 2}) == "\\x00\\x7F");
  CHECK(printable("\xc2\x9b") == "\\xC2\\x9B");
  CHECK(printable("\xe2\x80\xa8") == "\\xE2\\x80\\xA8");
  CHECK(printable("caf\xe9 \xe9\x80") == "caf\\xE9 \\xE9\\x80");
  CHECK(printable_lines("a\nb\t", "  ") == "a\n  b\\x09");
}

TEST_CASE("XML text has no markup and no character that XML forbids") {
  CHECK(xml_escaped("<a b=\"c\">&'\n") == "&lt;a b=&quot;c&quot;&gt;&amp;&apos;&#10;");
  CHECK(xml_escaped("\x01\xff\xef\xbf\xbf") == "\\x01\\xFF\\xEF\\xBF\\xBF");
}

TEST_CASE("a file stem stays in its folder and is its name's alone") {
  CHECK(file_stem("joint angles.θ") == "joint angles.θ");
  CHECK(file_stem("../up") == "%2E.%2Fup");
  std::string wide;
  while (wide.size() < 600) wide += "速";
  const std::vector<std::string> names{"",    ".",  "..",    "%2E", "/",        "%2F",     "a/b",
                                       "a_b", "\n", "\\x0A", wide,  wide + "a", wide + "b"};
  std::set<std::string> stems;
  for (const std::string& name : names) {
    const std::string stem = file_stem(name);
    CHECK(stem.find_first_of("/\n") == std::string::npos);
    CHECK(stem.at(0) != '.');
    CHECK((stem + ".safetensors").size() <= 255);
    CHECK(is_utf8(stem));
    stems.insert(stem);
  }
  CHECK(stems.size() == names.size());
}

TEST_CASE("columns line up by letters, not bytes") {
  Columns columns;
  columns.add({"θ", "", "x"});
  columns.add({"abc", "", "y\n"});
  CHECK(columns.text() == "  θ    x\n  abc  y\\x0A\n");
}

TEST_CASE("runs of numbers become ranges") {
  CHECK(number_ranges({}) == "-");
  CHECK(number_ranges({9, 0, 1, 2, 3, 6, 7}) == "0-3,6,7,9");
}

}  // namespace
}  // namespace leapp
