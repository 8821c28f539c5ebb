/* Stands in for the recorder: appends each marker to the file that FAKE_RECORDER_LOG names, as one line of
 * tab-separated fields. With FAKE_RECORDER_EXIT set, it ends the process at the first closed call, as
 * abruptly as the real one does at the last. */
#include <inttypes.h>
#include <leapp/marker.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_list(FILE* log, const int64_t* values, int32_t count) {
  fputs(values == NULL ? "\t-" : "\t", log);
  for (int32_t i = 0; values != NULL && i < count; ++i) fprintf(log, "%" PRId64 " ", values[i]);
}

static void print_meaning(FILE* log, const leapp_meaning* meaning, int32_t rank) {
  fprintf(log, "\t%s", meaning && meaning->kind ? meaning->kind : "");
  for (int32_t axis = 0; meaning && meaning->element_names && axis < rank; ++axis) {
    fputc('[', log);
    for (const char* const* name = meaning->element_names[axis]; name && *name; ++name)
      fprintf(log, "%s ", *name);
    fputc(']', log);
  }
}

void leapp_record_marker(const leapp_marker* marker) {
  FILE* log = fopen(getenv("FAKE_RECORDER_LOG"), "a");
  if (log == NULL || marker->size != sizeof *marker) abort();
  fprintf(log, "%d\t%s\t%s\t%" PRIuPTR "\t%d", marker->kind, marker->region ? marker->region : "",
          marker->name ? marker->name : "", (uintptr_t)marker->data, marker->dtype);
  print_list(log, marker->shape, marker->rank);
  print_list(log, marker->strides, marker->rank);
  print_meaning(log, marker->meaning, marker->rank);
  fprintf(log, "\t%d\t%d\n", marker->taken, marker->other_side_is_empty);
  fclose(log);
  if (marker->kind == LEAPP_MARKER_END && getenv("FAKE_RECORDER_EXIT") != NULL) _exit(0);
}
