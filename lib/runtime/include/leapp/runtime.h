/* Runs a model that `leapp export-onnx` wrote. Link libleapp_runtime.so, which needs only the NVIDIA driver.
 *
 * A model holds code and constants on one GPU, in that GPU's primary context. A session holds all that a call
 * changes, state included, and shares the rest with the model's other sessions. Any thread may use a model;
 * a session serves one thread at a time. The caller's current context is left as it was. In a forked child,
 * closing an inherited model or session does nothing, and running one is an error.
 *
 * A `stream` is a CUstream or cudaStream_t of that context, or NULL for its default stream. A session's work
 * runs in the order in which it was asked for, whichever streams it was given.
 *
 * A tensor is dense and row-major, in device, pinned or pageable memory. Device and pinned memory is read and
 * written in stream order, so keep it until the work is done. Pageable memory is finished with when the
 * function returns, which may mean waiting for the GPU. */
#ifndef LEAPP_RUNTIME_H
#define LEAPP_RUNTIME_H

#include <leapp/dtype.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LEAPP_API __attribute__((visibility("default")))

/* The values are the exit codes of the command line. */
typedef enum leapp_status {
  LEAPP_OK = 0,
  LEAPP_CALL_FAILED = 1, /* a guard failed; or a kernel faulted, and CUDA is lost to this process */
  LEAPP_BAD_INPUT = 2,   /* a bad argument or a bad file */
  LEAPP_NO_GPU = 4       /* no driver, no GPU that can run this model, or too little memory on it */
} leapp_status;

typedef enum leapp_role { LEAPP_ROLE_INPUT = 0, LEAPP_ROLE_OUTPUT = 1, LEAPP_ROLE_STATE = 2 } leapp_role;

/* In place of a GPU's number: the GPU that holds the bundle if one does, else that of the calling thread's
 * current context, else the first. */
enum { LEAPP_DEVICE_CURRENT = -1 };

typedef enum leapp_schedule {
  LEAPP_SCHEDULE_DEFAULT = 0, /* by dependencies, so that independent launches overlap */
  LEAPP_SCHEDULE_IN_ORDER = 1 /* one chain, in the order of the traced program */
} leapp_schedule;

/* It belongs to its model, and lasts until that is closed. Members may be added at the end.
 * Find a pipeline's ports by name: pruning its edges and regions renumbers them. */
typedef struct leapp_port {
  const char* name; /* UTF-8; "region/port" in a YAML description, or a model with several regions */
  int32_t dtype;    /* a leapp_dtype */
  int32_t rank;
  const int64_t* shape;
  uint64_t size_bytes;
  int32_t pruned; /* not 0 if pruning removed it: it keeps its index, and its pointer is ignored */
} leapp_port;

typedef struct leapp_model leapp_model;
typedef struct leapp_session leapp_session;
typedef struct leapp_model_file leapp_model_file;

/* The release of this library, such as "1.2.3". */
LEAPP_API const char* leapp_version(void);

/* What failed last on this thread, its cause and a remedy. It lasts until this thread's next failure. */
LEAPP_API const char* leapp_last_error(void);

/* Loads a model on the GPU numbered `device`. On failure `*model` is NULL. If the file is later rewritten in
 * place, the model goes on as it was, or a new session or a reset fails: see leapp_session_reset. */
LEAPP_API leapp_status leapp_model_open(const char* path, int device, leapp_model** model);

/* The same for the bytes of a model file, which may be freed on return. A model with external data has to be
 * opened by its path. */
LEAPP_API leapp_status leapp_model_open_memory(const void* data, size_t size_bytes, int device,
                                               leapp_model** model);

/* For a host that runs one WrpRunner node among others. It loads the node's `bundle`, which lies in host or
 * device memory and may be freed on return, and checks that `runtime_metadata` describes it.
 *
 * The model's inputs and outputs are exactly the node's, but for the bundle: nothing pruned is listed, and
 * there is no state, since state `h` is an input `h_in` and an output `h_out` that the host carries. */
LEAPP_API leapp_status leapp_model_open_node(const void* bundle, size_t size_bytes,
                                             const char* runtime_metadata, int device, leapp_model** model);

/* Its sessions go on working, and what they share is freed with the last of them. NULL is ignored. */
LEAPP_API void leapp_model_close(leapp_model* model);

/* The number of its GPU; -1 for NULL. */
LEAPP_API int leapp_model_device(const leapp_model* model);

/* Ports are numbered from 0 within each role. An index past the last gives NULL. */
LEAPP_API size_t leapp_model_port_count(const leapp_model* model, leapp_role role);
LEAPP_API const leapp_port* leapp_model_port(const leapp_model* model, leapp_role role, size_t index);

/* The bytes of GPU memory that the model and its sessions hold for buffers: now, and at most so far. Either
 * pointer may be NULL. */
LEAPP_API leapp_status leapp_model_memory(const leapp_model* model, uint64_t* current_bytes,
                                          uint64_t* peak_bytes);

/* Makes a session with the initial state. On failure `*session` is NULL. */
LEAPP_API leapp_status leapp_session_create(const leapp_model* model, leapp_session** session);

/* Waits for its work, then frees it. NULL is ignored. */
LEAPP_API void leapp_session_close(leapp_session* session);

/* Runs one call and carries the state on. The arrays hold a pointer for each input and each output, by index;
 * that of a pruned or empty port may be NULL. An output may overlap an input. A call that is refused leaves
 * the state as it was.
 *
 * If the stream is being captured, the call becomes part of that graph, with these pointers. Keep the session
 * open while the graph is used; its launches are ordered with the session's other work. Pageable memory and
 * guards need the host, and are then refused.
 *
 * It waits for a model's guards. If one fails the status is LEAPP_CALL_FAILED, no output is written, the
 * state is as it was, and the session can go on: leapp_session_wait gives LEAPP_OK, which it does not after a
 * fault. */
LEAPP_API leapp_status leapp_session_run(leapp_session* session, const void* const* inputs,
                                         size_t input_count, void* const* outputs, size_t output_count,
                                         void* stream);

/* Does ahead of time what a run with these pointers would do before its launch: builds the graph, or updates
 * it for the pointers that changed. It runs nothing, and may be called while earlier calls are running. */
LEAPP_API leapp_status leapp_session_prepare(leapp_session* session, const void* const* inputs,
                                             size_t input_count, void* const* outputs, size_t output_count);

/* Results are the same under every schedule. */
LEAPP_API leapp_status leapp_session_set_schedule(leapp_session* session, leapp_schedule schedule);

/* A captured call has an event node at each end, which orders it with the session's other work. CUDA allows
 * no event node in the body of a conditional node, so pass 0 before capturing a call there. You must then
 * order the graph's launches with that other work yourself, and leapp_session_wait does not wait for them. */
LEAPP_API leapp_status leapp_session_set_capture_events(leapp_session* session, int enabled);

/* Times several schedules on these inputs and keeps the fastest. It takes some hundreds of calls, waits for
 * them, may overwrite the outputs, and ends by resetting the session. The arguments are as for a run. */
LEAPP_API leapp_status leapp_session_tune(leapp_session* session, const void* const* inputs,
                                          size_t input_count, void* const* outputs, size_t output_count,
                                          void* stream);

/* Waits until all the session's work is done. */
LEAPP_API leapp_status leapp_session_wait(leapp_session* session);

/* Copy the value that the next call starts from. `size_bytes` must be the state port's. */
LEAPP_API leapp_status leapp_session_get_state(leapp_session* session, size_t index, void* value,
                                               size_t size_bytes, void* stream);
LEAPP_API leapp_status leapp_session_set_state(leapp_session* session, size_t index, const void* value,
                                               size_t size_bytes, void* stream);

/* Starts the model's random numbers from `seed`. With a NULL `generator`, the model then draws what the
 * traced program would have drawn after `torch.manual_seed(seed)`. A model that uses only other generators
 * has those seeded with `seed`, `seed + 1` and so on. Otherwise `generator` is the name of the state port to
 * seed. It is an error if there is no such generator. A new session, and a reset, start with the traced
 * stream. */
LEAPP_API leapp_status leapp_session_seed(leapp_session* session, const char* generator, uint64_t seed,
                                          void* stream);

/* Makes the session as it was when new: its state, and every other buffer that calls change. Initial
 * values beyond 64 MiB are read from the model's file again. If the file no longer has them, this function
 * fails, and so does every other use of the session until a reset succeeds. */
LEAPP_API leapp_status leapp_session_reset(leapp_session* session, void* stream);

/* Reads an ONNX model and its external data, for a host that runs the nodes itself and has no ONNX reader.
 * This function needs no GPU and no driver. It checks how the nodes are joined and that the data is the
 * model's own, and leaves the checking of each bundle to leapp_model_open_node. The handle has its own copy
 * of each bundle: in memory, or above 256 MiB in a nameless file in TMPDIR. Any thread may use the handle. On
 * failure `*file` is NULL. */
LEAPP_API leapp_status leapp_model_file_open(const char* path, leapp_model_file** file);

/* Frees the handle, after which the graph's text and the bundles are invalid. NULL is ignored. */
LEAPP_API void leapp_model_file_close(leapp_model_file* file);

/* Describes the model's graph as a JSON object in UTF-8, or gives NULL if `file` is NULL. Later releases may
 * add members to these objects:
 *
 *   {"inputs": ["x", "h_in"], "outputs": ["h_out", "y"], "state": [{"input": "h_in", "output": "h_out"}],
 *    "nodes": [{"name": "step", "inputs": ["x", "h_in"], "outputs": ["h_out", "y"],
 *               "state": [{"input": "h_in", "output": "h_out"}], "runtime_metadata": "..."}]}
 *
 * Inputs and outputs are the names of the graph's values, and a node's inputs leave out its bundle. The nodes
 * are listed in the order in which they run. For each pair in the graph's "state", the host passes the output
 * of one call to the input of the next call. A node's "state" leaves out the feedback between nodes. */
LEAPP_API const char* leapp_model_file_graph(const leapp_model_file* file);

/* Gives the read-only bundle of the node at `index` in "nodes", and stores the bundle's size in `*size_bytes`
 * unless that pointer is NULL. A NULL `file`, or an index past the last node, gives NULL and a size of 0. */
LEAPP_API const void* leapp_model_file_bundle(const leapp_model_file* file, size_t index, size_t* size_bytes);

#ifdef __cplusplus
}
#endif

#endif
