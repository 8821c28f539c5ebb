/* Markers that tell `leapp trace` where a region begins and ends, and what its ports are.
 *
 * Header only, for C99 and C++11 or later; link with -ldl where the C library lacks dlopen. Every function
 * may be called from any thread. Outside `leapp trace` a marker costs one load and one branch, so it can stay
 * in production code. Under it, a marker may wait for the GPU, and leapp_end may end the process. */
#ifndef LEAPP_ANNOTATE_H
#define LEAPP_ANNOTATE_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <leapp/dtype.h>
#include <leapp/marker.h>

#if defined(__has_include)
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define LEAPP_DETAIL_NVTX
#endif
#endif

/* NOLINTBEGIN(modernize-use-nullptr): this is C too. */

/* The recorder's entry point, or NULL if the program is not being traced. */
static inline leapp_marker_function leapp_detail_open_recorder(void) {
  const char* path = getenv(LEAPP_RECORDER_VARIABLE);
  if (path == NULL || path[0] == '\0') return NULL;
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library == NULL ? NULL : dlsym(library, LEAPP_RECORDER_ENTRY);
  if (entry == NULL) {
    fprintf(stderr, "leapp: markers are off, since the recorder cannot be loaded: %s\n", dlerror());
    return NULL;
  }
  leapp_marker_function function;
  memcpy((void*)&function, (const void*)&entry, sizeof function); /* ISO C has no such cast */
  return function;
}

/* Threads that race here find the same value, so no lock is needed. */
static inline leapp_marker_function leapp_detail_recorder(void) {
  static leapp_marker_function recorder;
  static int known;
  if (!__atomic_load_n(&known, __ATOMIC_ACQUIRE)) {
    __atomic_store_n(&recorder, leapp_detail_open_recorder(), __ATOMIC_RELAXED);
    __atomic_store_n(&known, 1, __ATOMIC_RELEASE);
  }
  return __atomic_load_n(&recorder, __ATOMIC_RELAXED);
}

static inline void leapp_detail_mark_tensor(leapp_marker_kind kind, const char* region, const char* name,
                                            const void* data, leapp_dtype dtype, int32_t rank,
                                            const int64_t* shape, const int64_t* strides,
                                            const leapp_meaning* meaning) {
  const leapp_marker_function recorder = leapp_detail_recorder();
  if (recorder == NULL) return;
  const leapp_marker marker = {sizeof marker, (int32_t)kind, region,  name,    data, (int32_t)dtype,
                               rank,          shape,         strides, meaning, 0,    0};
  recorder(&marker);
}

static inline void leapp_detail_mark(leapp_marker_kind kind, const char* region, const char* name) {
  leapp_detail_mark_tensor(kind, region, name, NULL, (leapp_dtype)0, 0, NULL, NULL, NULL);
}

static inline int leapp_detail_mark_test(leapp_marker_kind kind, const char* name, int taken) {
  const leapp_marker_function recorder = leapp_detail_recorder();
  const leapp_marker marker = {sizeof marker, (int32_t)kind, NULL, name,  NULL, 0, 0,
                               NULL,          NULL,          NULL, taken, 0};
  if (recorder != NULL) recorder(&marker);
  return taken;
}

static inline void leapp_detail_call_driver(void* driver, const char* function_name) {
  void* entry = dlsym(driver, function_name);
  int (*function)(void);
  memcpy((void*)&function, (const void*)&entry, sizeof function);
  if (function != NULL) function();
}

/* Waits for the current context, then calls a driver function. It never loads the driver itself. */
static inline void leapp_detail_switch_profiler(const char* function_name) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == NULL) return;
  leapp_detail_call_driver(driver, "cuCtxSynchronize");
  leapp_detail_call_driver(driver, function_name);
  dlclose(driver);
}

/* ---- Calls ---- */

/** Opens a call of `region`. If one is already open, it was cut short and is dropped. */
static inline void leapp_begin(const char* region) { leapp_detail_mark(LEAPP_MARKER_BEGIN, region, NULL); }

/** Closes the call. After the last call that it needs, `leapp trace` ends the process here. */
static inline void leapp_end(const char* region) {
  if (leapp_detail_recorder() == NULL) return;
  fflush(stdout);
  leapp_detail_mark(LEAPP_MARKER_END, region, NULL);
}

/** Closes a call that failed, and forgets it. */
static inline void leapp_drop(const char* region) { leapp_detail_mark(LEAPP_MARKER_DROP, region, NULL); }

/* ---- Ports ----
 * `data` points at the element at index zero, in device or host memory, and must stay valid until the call is
 * closed. `shape` and `strides` have `rank` entries. Strides count elements; NULL means dense and row-major.
 */

/** Marks an input. Call it before the work that reads it. */
static inline void leapp_input(const char* region, const char* name, const void* data, leapp_dtype dtype,
                               int rank, const int64_t* shape, const int64_t* strides) {
  leapp_detail_mark_tensor(LEAPP_MARKER_INPUT, region, name, data, dtype, rank, shape, strides, NULL);
}

/** Marks an output. Call it after issuing the work that writes it; that work need not have finished. */
static inline void leapp_output(const char* region, const char* name, const void* data, leapp_dtype dtype,
                                int rank, const int64_t* shape, const int64_t* strides) {
  leapp_detail_mark_tensor(LEAPP_MARKER_OUTPUT, region, name, data, dtype, rank, shape, strides, NULL);
}

/** Marks a value that each call leaves for the next. Call it before the work that uses it. */
static inline void leapp_state(const char* region, const char* name, const void* data, leapp_dtype dtype,
                               int rank, const int64_t* shape, const int64_t* strides) {
  leapp_detail_mark_tensor(LEAPP_MARKER_STATE, region, name, data, dtype, rank, shape, strides, NULL);
}

/** The same three, with a kind and element names for the port. `meaning` is read at once. */
static inline void leapp_input_as(const char* region, const char* name, const void* data, leapp_dtype dtype,
                                  int rank, const int64_t* shape, const int64_t* strides,
                                  const leapp_meaning* meaning) {
  leapp_detail_mark_tensor(LEAPP_MARKER_INPUT, region, name, data, dtype, rank, shape, strides, meaning);
}
static inline void leapp_output_as(const char* region, const char* name, const void* data, leapp_dtype dtype,
                                   int rank, const int64_t* shape, const int64_t* strides,
                                   const leapp_meaning* meaning) {
  leapp_detail_mark_tensor(LEAPP_MARKER_OUTPUT, region, name, data, dtype, rank, shape, strides, meaning);
}
static inline void leapp_state_as(const char* region, const char* name, const void* data, leapp_dtype dtype,
                                  int rank, const int64_t* shape, const int64_t* strides,
                                  const leapp_meaning* meaning) {
  leapp_detail_mark_tensor(LEAPP_MARKER_STATE, region, name, data, dtype, rank, shape, strides, meaning);
}

/** Names the buffer that holds a state's next value. State that is updated in place does not need it. */
static inline void leapp_update_state(const char* region, const char* name, const void* data,
                                      leapp_dtype dtype, int rank, const int64_t* shape,
                                      const int64_t* strides) {
  leapp_detail_mark_tensor(LEAPP_MARKER_UPDATE_STATE, region, name, data, dtype, rank, shape, strides, NULL);
}

/** Marks a number in host memory that the host passes to kernels by value, as it is or converted to another
 * type. A model then takes those arguments from the port. */
static inline void leapp_input_scalar(const char* region, const char* name, const void* value,
                                      leapp_dtype dtype) {
  leapp_input(region, name, value, dtype, 0, NULL, NULL);
}

/** The same for a number that each call advances, in place before leapp_end. */
static inline void leapp_state_scalar(const char* region, const char* name, const void* value,
                                      leapp_dtype dtype) {
  leapp_state(region, name, value, dtype, 0, NULL, NULL);
}

/** Names a buffer that outlives the calls, for reports. It is no port, and needs no open call. */
static inline void leapp_register_buffer(const char* region, const char* name, const void* data,
                                         leapp_dtype dtype, int rank, const int64_t* shape,
                                         const int64_t* strides) {
  leapp_detail_mark_tensor(LEAPP_MARKER_BUFFER, region, name, data, dtype, rank, shape, strides, NULL);
}

/* ---- Stretches of a call. These nest, and apply to the calling thread. ---- */

/** Promises that the downloads up to leapp_logging_end do not steer the program, so a model may omit them. */
static inline void leapp_logging_begin(void) { leapp_detail_mark(LEAPP_MARKER_LOGGING_BEGIN, NULL, NULL); }
static inline void leapp_logging_end(void) { leapp_detail_mark(LEAPP_MARKER_LOGGING_END, NULL, NULL); }

/** Labels the operations up to leapp_label_end in `leapp inspect` and `leapp profile`. */
static inline void leapp_label_begin(const char* text) {
  leapp_detail_mark(LEAPP_MARKER_LABEL_BEGIN, NULL, text);
}
static inline void leapp_label_end(void) { leapp_detail_mark(LEAPP_MARKER_LABEL_END, NULL, NULL); }

/* ---- Loops and branches on a flag in device memory, which a model runs on the GPU ----
 * Download the flag, which is one integer or bool, and pass either its value or the negation of its value.
 * Issue no GPU work in between. `name` tells one loop or branch from another. */

/** Returns `taken`. Use it as a loop's only condition: `while (leapp_while("solver", download(flag))) {...}`.
 */
static inline int leapp_while(const char* name, int taken) {
  return leapp_detail_mark_test(LEAPP_MARKER_WHILE, name, taken);
}

/** Returns `taken`. Use it as the condition of an `if`, and call leapp_end_if after the whole statement. */
static inline int leapp_if(const char* name, int taken) {
  return leapp_detail_mark_test(LEAPP_MARKER_IF, name, taken);
}
static inline void leapp_end_if(void) { leapp_detail_mark(LEAPP_MARKER_END_IF, NULL, NULL); }

/* NOLINTEND(modernize-use-nullptr) */

/* ---- Profiling. These work with or without `leapp trace`, and do nothing without CUDA. ---- */

/** Waits for the current context, then starts the capture range of nsys or ncu. */
static inline void leapp_profiler_start(void) { leapp_detail_switch_profiler("cuProfilerStart"); }

/** Waits for the current context, then ends the capture range. By default nsys ends the program here. */
static inline void leapp_profiler_stop(void) {
  fflush(stdout);
  leapp_detail_switch_profiler("cuProfilerStop");
}

/** Opens an NVTX range on this thread, if NVTX's headers are on the include path, as they are under nvcc. */
static inline void leapp_profiler_range_push(const char* name) {
#ifdef LEAPP_DETAIL_NVTX
  nvtxRangePushA(name);
#else
  (void)name;
#endif
}

static inline void leapp_profiler_range_pop(void) {
#ifdef LEAPP_DETAIL_NVTX
  nvtxRangePop();
#endif
}

#ifdef __cplusplus
#include <exception>

namespace leapp {
namespace detail {

/// Calls `Close` at the end of its scope.
template <void (*Close)()>
class Scope {
 public:
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 protected:
  Scope() = default;
  ~Scope() { Close(); }
};

// The C functions are private to each translation unit, so they cannot be template arguments of shared types.
inline void end_logging() { leapp_logging_end(); }
inline void end_label() { leapp_label_end(); }
inline void stop_profiler() { leapp_profiler_stop(); }
inline void pop_range() { leapp_profiler_range_pop(); }

inline int exceptions_in_flight() {
#if __cplusplus >= 201703L
  return std::uncaught_exceptions();
#else
  return std::uncaught_exception() ? 1 : 0;
#endif
}

}  // namespace detail

/// One call of a region. It is dropped if an exception ends the scope. `region` must outlive the guard.
class ScopedCall {
 public:
  explicit ScopedCall(const char* region) : region_(region), exceptions_(detail::exceptions_in_flight()) {
    leapp_begin(region_);
  }
  ~ScopedCall() {
    if (detail::exceptions_in_flight() > exceptions_) {
      leapp_drop(region_);
    } else {
      leapp_end(region_);
    }
  }
  ScopedCall(const ScopedCall&) = delete;
  ScopedCall& operator=(const ScopedCall&) = delete;

 private:
  const char* region_;
  int exceptions_;
};

struct ScopedLogging : detail::Scope<detail::end_logging> {
  ScopedLogging() { leapp_logging_begin(); }
};

struct ScopedLabel : detail::Scope<detail::end_label> {
  explicit ScopedLabel(const char* text) { leapp_label_begin(text); }
};

struct ScopedProfiler : detail::Scope<detail::stop_profiler> {
  ScopedProfiler() { leapp_profiler_start(); }
};

struct ScopedRange : detail::Scope<detail::pop_range> {
  explicit ScopedRange(const char* name) { leapp_profiler_range_push(name); }
};

}  // namespace leapp
#endif

#endif
