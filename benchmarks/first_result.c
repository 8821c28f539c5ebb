/* `first_result MODEL` creates a context, runs one call on zeros in pageable memory, and prints the clock's
 * readings as JSON. It finds the driver as the runtime does, so that building it needs no toolkit. */
#include <dlfcn.h>
#include <inttypes.h>
#include <leapp/runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"

static void require(int condition, const char* failure) {
  if (condition) return;
  fprintf(stderr, "%s\n", failure != NULL ? failure : leapp_last_error());
  exit(1);
}

static void create_context(void) {
  int (*start)(unsigned int) = NULL;
  int (*retain)(void**, int) = NULL;
  void* context = NULL;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  require(driver != NULL, "there is no CUDA driver");
  *(void**)&start = dlsym(driver, "cuInit");
  *(void**)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
  require(start(0) == 0 && retain(&context, 0) == 0, "cannot create a CUDA context");
}

/* The process is short-lived, so this memory is never freed. */
static void** zeros(const leapp_model* model, leapp_role role) {
  const size_t count = leapp_model_port_count(model, role);
  void** pointers = (void**)calloc(count + 1, sizeof *pointers);
  require(pointers != NULL, "host memory ran out");
  for (size_t i = 0; i < count; ++i)
    pointers[i] = calloc(1, leapp_model_port(model, role, i)->size_bytes + 1);
  return pointers;
}

int main(int argc, char** argv) {
  static void** inputs;
  static void** outputs;
  leapp_model* model = NULL;
  leapp_session* session = NULL;
  require(argc == 2, "usage: first_result MODEL");

  create_context();
  const int64_t context_ns = now_ns();
  require(leapp_model_open(argv[1], 0, &model) == LEAPP_OK, NULL);
  const int64_t model_ns = now_ns();
  require(leapp_session_create(model, &session) == LEAPP_OK, NULL);
  const int64_t session_ns = now_ns();
  inputs = zeros(model, LEAPP_ROLE_INPUT);
  outputs = zeros(model, LEAPP_ROLE_OUTPUT);
  const leapp_status status =
      leapp_session_run(session, (const void* const*)inputs, leapp_model_port_count(model, LEAPP_ROLE_INPUT),
                        outputs, leapp_model_port_count(model, LEAPP_ROLE_OUTPUT), NULL);
  require(status == LEAPP_OK, NULL);
  printf("{\"context\": %" PRId64 ", \"model\": %" PRId64 ", \"session\": %" PRId64 ", \"result\": %" PRId64
         "}\n",
         context_ns, model_ns, session_ns, now_ns());
  return 0;
}
