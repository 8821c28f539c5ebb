/* A client of <leapp/runtime.h> in plain C. */
#ifndef LEAPP_TESTS_C_CLIENT_H
#define LEAPP_TESTS_C_CLIENT_H

#include <leapp/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a model with one input and one output, and runs it `steps` times. */
leapp_status run_from_c(const char* path, const float* input, float* output, int steps);

#ifdef __cplusplus
}
#endif

#endif
