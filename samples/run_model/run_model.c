/* Runs any model from two threads at once, each with a session of its own over the same constants.
 *
 *   run_model MODEL.onnx
 *
 * Session s sets element i of each float32 input to s + i / 8, and other inputs to zero. It makes three
 * calls, carrying state, and prints the first element of each float32 output. */
#include <leapp/runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSessions = 2, kCalls = 3 };

/* A pointer for each port of one role. */
typedef struct Tensors {
  void** data;
  size_t count;
} Tensors;

typedef struct Worker {
  pthread_t thread;
  leapp_session* session;
  Tensors inputs;
  Tensors outputs;
} Worker;

static void check(leapp_status status) {
  if (status == LEAPP_OK) return;
  fprintf(stderr, "%s\n", leapp_last_error());
  exit((int)status);
}

static void* zeros(size_t size_bytes) {
  void* memory = calloc(size_bytes + 1, 1);
  if (memory == NULL) abort();
  return memory;
}

static size_t float_count(const leapp_port* port) {
  return port->dtype == LEAPP_FLOAT32 && !port->pruned ? port->size_bytes / sizeof(float) : 0;
}

/* Pageable memory needs no CUDA code here. Device memory would save the copies. */
static Tensors allocate(const leapp_model* model, leapp_role role, float first) {
  const size_t count = leapp_model_port_count(model, role);
  const Tensors tensors = {(void**)zeros(count * sizeof(void*)), count};
  for (size_t index = 0; index < count; ++index) {
    const leapp_port* port = leapp_model_port(model, role, index);
    float* values = tensors.data[index] = zeros(port->size_bytes);
    for (size_t i = 0; i < float_count(port); ++i) values[i] = first + (float)i / 8;
  }
  return tensors;
}

static void release(Tensors tensors) {
  for (size_t index = 0; index < tensors.count; ++index) free(tensors.data[index]);
  free((void*)tensors.data);
}

static void* work(void* argument) {
  const Worker* worker = argument;
  for (int call = 0; call < kCalls; ++call) {
    check(leapp_session_run(worker->session, (const void* const*)worker->inputs.data, worker->inputs.count,
                            worker->outputs.data, worker->outputs.count, NULL));
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: run_model MODEL.onnx\n", stderr);
    return LEAPP_BAD_INPUT;
  }
  leapp_model* model = NULL;
  check(leapp_model_open(argv[1], 0, &model));

  Worker workers[kSessions];
  for (int s = 0; s < kSessions; ++s) {
    workers[s].inputs = allocate(model, LEAPP_ROLE_INPUT, (float)s);
    workers[s].outputs = allocate(model, LEAPP_ROLE_OUTPUT, 0);
    check(leapp_session_create(model, &workers[s].session));
    if (pthread_create(&workers[s].thread, NULL, work, &workers[s]) != 0) abort();
  }

  for (int s = 0; s < kSessions; ++s) {
    pthread_join(workers[s].thread, NULL);
    for (size_t index = 0; index < workers[s].outputs.count; ++index) {
      const leapp_port* port = leapp_model_port(model, LEAPP_ROLE_OUTPUT, index);
      const float* values = workers[s].outputs.data[index];
      if (float_count(port) > 0) printf("session %d: %s[0] = %.9g\n", s, port->name, values[0]);
    }
    leapp_session_close(workers[s].session);
    release(workers[s].inputs);
    release(workers[s].outputs);
  }
  leapp_model_close(model);
  return 0;
}
