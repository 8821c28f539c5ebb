/* Times the C API as timing.py times Python: from launch to synchronisation, with other inputs each time. */
#include <leapp/runtime.h>

#include "clock.h"

struct Calls {
  leapp_session* session;
  void* stream;
  int (*wait)(void* stream); /* cuStreamSynchronize */
  const void* const* inputs; /* one set after another */
  void* const* outputs;
  size_t input_count;
  size_t output_count;
  size_t set_count;
  size_t next_set;
};

/* For each call, `times_ns` gets the time until it returned and the time until its work was done. */
LEAPP_API leapp_status time_calls(struct Calls* calls, size_t count, int64_t* times_ns) {
  for (size_t call = 0; call < count; ++call) {
    const void* const* inputs = calls->inputs + calls->next_set * calls->input_count;
    calls->next_set = (calls->next_set + 1) % calls->set_count;
    const int64_t start = now_ns();
    leapp_status status = leapp_session_run(calls->session, inputs, calls->input_count, calls->outputs,
                                            calls->output_count, calls->stream);
    times_ns[2 * call] = now_ns() - start;
    /* If the stream cannot be waited for, the session either can or says why. */
    if (status == LEAPP_OK && calls->wait(calls->stream) != 0) status = leapp_session_wait(calls->session);
    times_ns[2 * call + 1] = now_ns() - start;
    if (status != LEAPP_OK) return status;
  }
  return LEAPP_OK;
}
