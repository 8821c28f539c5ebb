/* Uses every marker from C99, and prints where its arrays are. */
#include <inttypes.h>
#include <leapp/annotate.h>

int main(void) {
  static float values[4][6];
  static const int64_t shape[] = {4, 3};
  static const int64_t strides[] = {6, 2};
  printf("%" PRIuPTR "\n", (uintptr_t)values);

  leapp_register_buffer("step", "table", values, LEAPP_UINT8, 1, shape, NULL);
  leapp_begin("failed");
  leapp_drop("failed");
  leapp_begin("step");
  leapp_input("step", "x", &values[0][1], LEAPP_FLOAT32, 2, shape, strides);
  leapp_state("step", "h", values[1], LEAPP_BFLOAT16, 2, shape, NULL);
  leapp_label_begin("physics");
  leapp_logging_begin();
  leapp_logging_end();
  leapp_label_end();
  for (int left = 1; leapp_while("solver", left); --left) {
    if (leapp_if("reset", 0)) return 1;
    leapp_end_if();
  }
  leapp_update_state("step", "h", values[2], LEAPP_BFLOAT16, 2, shape, NULL);
  leapp_output("step", "y", values[3], LEAPP_INT64, 0, NULL, NULL);
  leapp_end("step");

  leapp_profiler_start();
  leapp_profiler_range_push("range");
  leapp_profiler_range_pop();
  leapp_profiler_stop();
  puts("finished");
  return 0;
}
