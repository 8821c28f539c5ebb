// Programs that start, end or fail in unusual ways. Each call doubles its input.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "record/scenario.h"

namespace scenario {
namespace {

void doubling(int call, const std::function<void()>& meanwhile = [] {}) {
  step(next_input(call), [&](CUdeviceptr x, CUdeviceptr y) {
    launch("scale", x, y, 2.0F);
    meanwhile();
    return y;
  });
}

void killed_in(int fatal_call, int call) {
  doubling(call, [&] {
    if (call == fatal_call) std::raise(SIGKILL);
  });
}

void cut_short(int call) {
  try {
    doubling(call, [&] {
      if (call % 3 == 1) throw std::runtime_error{"cut short"};
    });
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
}

void forks(int call) {
  doubling(call, [] {
    const pid_t worker = fork();
    if (worker == 0) {
      leapp_begin("worker");
      _exit(0);
    }
    waitpid(worker, nullptr, 0);
  });
}

void stalls(int call) {
  doubling(call, [] {
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    pause();
  });
}

}  // namespace

Scenarios lifecycle() {
  return {
      {"plain", [](int call) { doubling(call); }},
      {"crash", [](int call) { killed_in(2, call); }},
      {"late_crash", [](int call) { killed_in(6, call); }},
      {"cut_short", cut_short},
      {"forks", forks},
      {"stalls", stalls},
  };
}

}  // namespace scenario
