// Uses the scope guards in the way that its argument names.
#include <leapp/annotate.h>

#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

void nested() {
  const leapp::ScopedCall outer("outer");
  const leapp::ScopedCall inner("inner");
  const leapp::ScopedLabel label("physics");
  const leapp::ScopedLogging logging;
}

struct CleanUp {
  ~CleanUp() { const leapp::ScopedCall call("clean-up"); }
};

void thrown() {
  try {
    const CleanUp clean_up;
    const leapp::ScopedCall call("step");
    const leapp::ScopedLabel label("physics");
    throw std::runtime_error("cut short");
  } catch (const std::runtime_error&) {
    const leapp::ScopedCall call("step");
  }
}

void threads() {
  std::vector<std::thread> workers(8);
  for (size_t i = 0; i < workers.size(); ++i) {
    workers[i] = std::thread([i] {
      const std::string region = std::to_string(i);
      for (int step = 0; step < 20; ++step) const leapp::ScopedCall call(region.c_str());
    });
  }
  for (std::thread& worker : workers) worker.join();
}

void profiled(const char* driver) {
  if (driver != nullptr) dlopen(driver, RTLD_NOW);
  const leapp::ScopedProfiler profiler;
  const leapp::ScopedRange range("work");
  std::puts("work");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const std::string scenario = argv[1];
  if (scenario == "nested") nested();
  if (scenario == "thrown") thrown();
  if (scenario == "threads") threads();
  if (scenario == "profiled") profiled(argv[2]);
  return 0;
}
