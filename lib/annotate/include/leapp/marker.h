/* How a marker reaches the recorder. Programs use <leapp/annotate.h>; this is for bindings to other
 * languages.
 *
 * `leapp trace` names the recorder library in the environment. Open it with dlopen, find its entry point, and
 * call that with each marker. Programs keep these values once compiled, so none is ever reused. */
#ifndef LEAPP_MARKER_H
#define LEAPP_MARKER_H

#include <stdint.h>

#define LEAPP_RECORDER_VARIABLE "LEAPP_RECORDER"
#define LEAPP_RECORDER_ENTRY "leapp_record_marker"

typedef enum leapp_marker_kind {
  /* These take `region`. A call that is begun again while open is dropped. */
  LEAPP_MARKER_BEGIN = 1,
  LEAPP_MARKER_END = 2,
  LEAPP_MARKER_DROP = 3, /* closes a call that was cut short, and forgets it */

  /* These take `region`, `name` and a tensor in device or host memory. All but the last need an open call. */
  LEAPP_MARKER_INPUT = 4,
  LEAPP_MARKER_OUTPUT = 5,
  LEAPP_MARKER_STATE = 6,
  LEAPP_MARKER_UPDATE_STATE = 7,
  LEAPP_MARKER_BUFFER = 8,

  /* These nest, and apply to the calling thread. A label's text is `name`. */
  LEAPP_MARKER_LOGGING_BEGIN = 9,
  LEAPP_MARKER_LOGGING_END = 10,
  LEAPP_MARKER_LABEL_BEGIN = 11,
  LEAPP_MARKER_LABEL_END = 12,
  /* These two follow the download of a flag, and say by `taken` which way the host goes. `name` tells one
   * loop or branch from another. A loop ends with the first test that is not taken. Outside a call they are
   * ignored. */
  LEAPP_MARKER_WHILE = 13,
  LEAPP_MARKER_IF = 14,
  LEAPP_MARKER_END_IF = 15,

  /* This takes `region` and `name`, and directly precedes the end of a call that has used a random generator.
   * `data` is a dense uint64[2][N] in host memory, with the generator's words before and after the call. They
   * are a seed and an offset if N is 2, or a seed that grows with each draw if N is 1. `taken` is not zero
   * for the framework's default generator. */
  LEAPP_MARKER_GENERATOR = 16,

  /* `name` is a kernel's symbol, and `data` is text with the names of its arguments, separated by commas. */
  LEAPP_MARKER_ARGUMENT_NAMES = 17,

  /* The remaining kinds serve `leapp trace --nvidia-leapp`.
   *
   * `data` is the text of a JSON object, with keys for a pipeline's description. They belong to the port
   * `name` of `region`, which is an output if `taken` is not zero, or to the whole pipeline if `region` is
   * NULL. */
  LEAPP_MARKER_ATTRIBUTES = 18,

  /* Ends the recording and the program. If `name` is not NULL, the program is refused with `name` as the
   * cause and the text in `data` as the remedy. */
  LEAPP_MARKER_FINISH = 19
} leapp_marker_kind;

/* What a port's values stand for. leapp only carries it along. Either member may be NULL. */
typedef struct leapp_meaning {
  const char* kind; /* such as "state/joint/position" */

  /* An entry for each axis: NULL, or a name for each of its elements and then NULL. */
  const char* const* const* element_names;
} leapp_meaning;

typedef struct leapp_marker {
  uint32_t size; /* sizeof(leapp_marker), so that members can be added */
  int32_t kind;  /* a leapp_marker_kind */
  const char* region;
  const char* name;
  const void* data; /* the element at index zero */
  int32_t dtype;    /* a leapp_dtype */
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides;       /* in elements; NULL for a dense row-major tensor */
  const leapp_meaning* meaning; /* of an input, an output or a state; may be NULL, or lie beyond `size` */
  int32_t taken;                /* not zero if the host runs the loop's body, or the branch's first side */
  int32_t other_side_is_empty;  /* not zero if the side of the branch that is not run has no GPU work */
} leapp_marker;

/* It never fails: `leapp trace` reports a misused marker. It may wait for the GPU. */
typedef void (*leapp_marker_function)(const leapp_marker* marker);

#endif
