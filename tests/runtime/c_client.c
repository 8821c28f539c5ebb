#include "runtime/c_client.h"

leapp_status run_from_c(const char* path, const float* input, float* output, int steps) {
  const void* inputs[1];
  void* outputs[1];
  leapp_model* model = NULL;
  leapp_session* session = NULL;
  leapp_status status = leapp_model_open(path, 0, &model);
  if (status == LEAPP_OK) status = leapp_session_create(model, &session);
  leapp_model_close(model);
  inputs[0] = input;
  outputs[0] = output;
  while (status == LEAPP_OK && steps-- > 0) status = leapp_session_run(session, inputs, 1, outputs, 1, NULL);
  leapp_session_close(session);
  return status;
}
