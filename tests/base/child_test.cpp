#include "base/child.h"

#include <unistd.h>

#include <csignal>

#include "support/problem.h"

namespace leapp {
namespace {

constexpr std::chrono::minutes kAmple{1};

TEST_CASE("a tool gets no input, and its two outputs and its exit code are kept apart") {
  const ChildResult result = run_tool({"sh", "-c", "cat; echo \"$0\"; echo err >&2; exit 3", "a b*"}, kAmple);
  CHECK(result.output == "a b*\n");
  CHECK(result.errors == "err\n");
  CHECK(!result.succeeded());
  CHECK(result.ending() == "exited with code 3");
}

TEST_CASE("outputs larger than a pipe block neither side") {
  const ChildResult result =
      run_tool({"sh", "-c", "head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero"}, kAmple);
  CHECK(result.succeeded());
  CHECK(result.errors.size() == 300000);
  CHECK(result.output.size() == 200000);
}

TEST_CASE("a tool is found as a shell would find it") {
  CHECK(find_on_path("sh").value().filename() == "sh");
  CHECK(find_on_path("/bin/sh") == "/bin/sh");
  CHECK(!find_on_path("/bin"));
  CHECK(!find_on_path("leapp-has-no-such-tool"));
  CHECK(run_tool({"leapp-has-no-such-tool"}, kAmple).exit_code == 127);
}

TEST_CASE("forked work gives its result, and changes nothing here") {
  int value = 1;
  const ChildResult result = run_forked([&] { return std::to_string(++value) + '\0'; }, kAmple);
  CHECK(result.succeeded());
  CHECK(result.output == std::string{'2', '\0'});
  CHECK(value == 1);
}

TEST_CASE("forked work that throws, dies or hangs is reported") {
  check_fails(ExitCode::kRefused, "the cause", [] {
    run_forked([]() -> std::string { throw Error{{ExitCode::kRefused, "cannot", "the cause", "retry"}}; },
               kAmple);
  });
  const ChildResult killed = run_forked([] { return std::to_string(raise(SIGKILL)); }, kAmple);
  CHECK(killed.ending().starts_with("was ended by signal 9"));
  const ChildResult hung = run_forked([] { return std::to_string(pause()); }, std::chrono::milliseconds{20});
  CHECK(!hung.succeeded());
  CHECK(hung.ending() == "ran past its time limit");
}

}  // namespace
}  // namespace leapp
