/* Runs a model with one input through the C API: opened by path and from memory, each with device, pinned and
 * pageable ports. `c_api MODEL INPUTS` takes each step's input from the raw file INPUTS, and writes each
 * step's first output to OPENING-MEMORY.bin. */
#include <cuda_runtime_api.h>
#include <leapp/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                   \
  do {                                                                                       \
    if (!(condition)) {                                                                      \
      fprintf(stderr, "line %d: %s failed\n%s\n", __LINE__, #condition, leapp_last_error()); \
      exit(1);                                                                               \
    }                                                                                        \
  } while (0)

enum Memory { kDevice, kPinned, kPageable };
static const char* const kMemoryNames[] = {"device", "pinned", "pageable"};

static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  REQUIRE(file != NULL && fseek(file, 0, SEEK_END) == 0);
  *size = (size_t)ftell(file);
  REQUIRE(fseek(file, 0, SEEK_SET) == 0);
  char* bytes = malloc(*size);
  REQUIRE(bytes != NULL && fread(bytes, 1, *size, file) == *size);
  fclose(file);
  return bytes;
}

/* The process is short-lived, so this memory is never freed. */
static void* allocate(enum Memory memory, size_t size) {
  void* pointer = NULL;
  if (memory == kDevice) REQUIRE(cudaMalloc(&pointer, size) == cudaSuccess);
  if (memory == kPinned) REQUIRE(cudaMallocHost(&pointer, size) == cudaSuccess);
  if (memory == kPageable) pointer = malloc(size);
  REQUIRE(pointer != NULL);
  return pointer;
}

/* Each step has its own part of the ports' memory, so the steps queue up on the stream with no wait between.
 */
static void run(const leapp_model* model, leapp_session* session, enum Memory memory, const char* values,
                size_t values_size, const char* opening) {
  const size_t input_size = leapp_model_port(model, LEAPP_ROLE_INPUT, 0)->size_bytes;
  const size_t output_size = leapp_model_port(model, LEAPP_ROLE_OUTPUT, 0)->size_bytes;
  const size_t output_count = leapp_model_port_count(model, LEAPP_ROLE_OUTPUT);
  const size_t steps = values_size / input_size;
  char* input = allocate(memory, values_size);
  char* output = allocate(memory, steps * output_size);
  char* result = allocate(kPageable, steps * output_size);
  void** outputs = calloc(output_count, sizeof *outputs);

  cudaStream_t stream = NULL;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  REQUIRE(cudaMemcpyAsync(input, values, values_size, cudaMemcpyDefault, stream) == cudaSuccess);
  REQUIRE(leapp_session_reset(session, stream) == LEAPP_OK);
  for (size_t step = 0; step < steps; ++step) {
    const void* inputs[] = {input + step * input_size};
    outputs[0] = output + step * output_size;
    REQUIRE(leapp_session_run(session, inputs, 1, outputs, output_count, stream) == LEAPP_OK);
  }
  REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
  REQUIRE(cudaMemcpy(result, output, steps * output_size, cudaMemcpyDefault) == cudaSuccess);

  char name[64];
  snprintf(name, sizeof name, "%s-%s.bin", opening, kMemoryNames[memory]);
  FILE* file = fopen(name, "wb");
  REQUIRE(file != NULL && fwrite(result, output_size, steps, file) == steps && fclose(file) == 0);
}

static void run_everywhere(leapp_model* model, const char* inputs_path, const char* opening) {
  size_t size = 0;
  const char* values = read_file(inputs_path, &size);
  leapp_session* session = NULL;
  REQUIRE(leapp_session_create(model, &session) == LEAPP_OK);
  for (enum Memory memory = kDevice; memory <= kPageable; ++memory) {
    run(model, session, memory, values, size, opening);
  }
  leapp_session_close(session);
  leapp_model_close(model);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  leapp_model* model = NULL;
  REQUIRE(leapp_model_open(argv[1], 0, &model) == LEAPP_OK);
  run_everywhere(model, argv[2], "path");

  size_t size = 0;
  char* bytes = read_file(argv[1], &size);
  REQUIRE(leapp_model_open_memory(bytes, size, 0, &model) == LEAPP_OK);
  memset(bytes, 0xff, size); /* the model must not need them any more */
  run_everywhere(model, argv[2], "memory");
  free(bytes);
  return 0;
}
