#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "call.h"

namespace stand_in {

using Action = std::function<void()>;

/// Work that has been asked for. It runs when something waits for it, or for work that follows it.
struct Task {
  Action action;
  std::vector<std::shared_ptr<Task>> after;
  bool done = false;
};

/// Puts `action` behind the stream's work, and behind `also_after` if there is one.
std::shared_ptr<Task> enqueue(CUstream stream, Action action, std::shared_ptr<Task> also_after = {});

void wait_for_event(CUstream stream, CUevent event);
void record_event(CUevent event, CUstream stream);

bool is_captured(CUstream stream);

/// What may synchronise is refused during any capture, unless this thread has relaxed its mode.
void require_no_capture();

void finish(const std::shared_ptr<Task>& task);
void finish_all();

}  // namespace stand_in
