/* Tenon's application API. tenon.hpp wraps it for C++.
 *
 *   tenon_runtime_create(NULL, &runtime);
 *   tenon_model_load(runtime, "model.onnx", NULL, &model);
 *   tenon_session_create(model, &session);
 *   tenon_session_set_placeholder(session, "batch", 1);
 *   tenon_session_input_view(session, 0, &input);      ... fill input.data ...
 *   tenon_session_run(session, NULL, 0);
 *   tenon_session_output_view(session, 0, &output);    ... read output.data ...
 *
 * Handles may be destroyed in any order, and destroying NULL does nothing. Runtimes and models may
 * be shared by threads; any other handle serves one thread at a time. What a getter returns lives
 * as long as its handle, unless it says otherwise.
 *
 * A `native` or `sync` argument is a struct from a graphics API's header, such as tenon/vulkan.h.
 * Each begins with its `size` and its `type`, and only the backend reads the rest. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include "tenon/types.h"

#ifdef TENON_BUILDING_LIBRARY
#define TENON_API TENON_EXPORT
#else
#define TENON_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_options tenon_options;
typedef struct tenon_runtime tenon_runtime; /* configuration, plugins and their devices */
typedef struct tenon_model tenon_model;     /* compiled and immutable */
typedef struct tenon_session tenon_session; /* a cheap context for running one model */
typedef struct tenon_value tenon_value;     /* a tensor, a sequence of tensors, or nothing */

TENON_API const char* TENON_CALL tenon_version(void);

/* ---- Errors ---- */

TENON_API tenon_code TENON_CALL tenon_error_code(const tenon_error* error);
TENON_API const char* TENON_CALL tenon_error_message(const tenon_error* error);
TENON_API void TENON_CALL tenon_error_destroy(tenon_error* error);

/* ---- Options: they override the configuration files and the environment ---- */

/* Called from any thread, one call at a time. */
typedef void(TENON_CALL* tenon_log_fn)(void* user, tenon_log_level level, const char* message);

TENON_API tenon_error* TENON_CALL tenon_options_create(tenon_options** options);
TENON_API void TENON_CALL tenon_options_destroy(tenon_options* options);
/* `key` is "section.key", as in the configuration file. */
TENON_API tenon_error* TENON_CALL tenon_options_set(tenon_options* options, const char* key,
                                                    const char* value);
/* Reads this file in place of the one that TENON_CONFIG names. */
TENON_API tenon_error* TENON_CALL tenon_options_set_config_file(tenon_options* options,
                                                                const char* path);
/* Leaves the user's configuration file and the TENON_* variables unread. */
TENON_API tenon_error* TENON_CALL tenon_options_ignore_environment(tenon_options* options);
TENON_API tenon_error* TENON_CALL tenon_options_add_plugin_dir(tenon_options* options,
                                                               const char* path);
/* Registers a plugin that is linked into the application. */
TENON_API tenon_error* TENON_CALL tenon_options_add_plugin(tenon_options* options,
                                                           tenon_plugin_entry_fn entry);
TENON_API tenon_error* TENON_CALL tenon_options_set_log(tenon_options* options, tenon_log_fn log,
                                                        void* user);
/* Makes a backend work on the application's own device, and come first in the default order. The
 * struct is copied; tenon_runtime_create reads what it points to, and fails if the backend does. */
TENON_API tenon_error* TENON_CALL tenon_options_set_device(tenon_options* options,
                                                           const char* backend, const void* native);

/* ---- Runtime ---- */

/* `options` may be NULL, here and wherever it appears. */
TENON_API tenon_error* TENON_CALL tenon_runtime_create(const tenon_options* options,
                                                       tenon_runtime** runtime);
TENON_API void TENON_CALL tenon_runtime_destroy(tenon_runtime* runtime);
/* Every backend that was found, available or not. */
TENON_API size_t TENON_CALL tenon_runtime_backend_count(const tenon_runtime* runtime);
TENON_API const char* TENON_CALL tenon_runtime_backend_name(const tenon_runtime* runtime,
                                                            size_t index);
/* Starts the backend. NULL means that it is available; an error says why it is not. */
TENON_API tenon_error* TENON_CALL tenon_runtime_check_backend(tenon_runtime* runtime,
                                                              const char* name);
/* The available backends that a model uses when nobody chooses, best first, between commas. */
TENON_API tenon_error* TENON_CALL tenon_runtime_default_order(tenon_runtime* runtime,
                                                              const char** names);
/* The backend that is offered each node first, under the runtime's own options. It is started. */
TENON_API tenon_error* TENON_CALL tenon_runtime_first_backend(tenon_runtime* runtime,
                                                              const char** name);
/* JSON: each folder searched, and each library with its offers or the reason it was refused. */
TENON_API tenon_error* TENON_CALL tenon_runtime_describe(tenon_runtime* runtime, const char** json);
/* Has the backends give back memory that they keep for reuse. Runs may be in progress. */
TENON_API tenon_error* TENON_CALL tenon_runtime_trim(tenon_runtime* runtime);

/* ---- Model ---- */

/* `path` is a file, a folder or a URL; see files.h. `options` may set the keys of [runtime] that
 * steer placement, [model], [dims], [hints], and those of formats and sources. The file or the
 * bytes are not needed after the call. */
TENON_API tenon_error* TENON_CALL tenon_model_load(tenon_runtime* runtime, const char* path,
                                                   const tenon_options* options,
                                                   tenon_model** model);
TENON_API tenon_error* TENON_CALL tenon_model_load_memory(tenon_runtime* runtime, const void* bytes,
                                                          size_t size, const tenon_options* options,
                                                          tenon_model** model);
TENON_API void TENON_CALL tenon_model_destroy(tenon_model* model);

/* Getters by index return NULL past the end. */
TENON_API size_t TENON_CALL tenon_model_input_count(const tenon_model* model);
TENON_API const tenon_port* TENON_CALL tenon_model_input(const tenon_model* model, size_t index);
TENON_API size_t TENON_CALL tenon_model_output_count(const tenon_model* model);
TENON_API const tenon_port* TENON_CALL tenon_model_output(const tenon_model* model, size_t index);
/* The error for an unknown name lists the right ones. */
TENON_API tenon_error* TENON_CALL tenon_model_find_input(const tenon_model* model, const char* name,
                                                         size_t* index);
TENON_API tenon_error* TENON_CALL tenon_model_find_output(const tenon_model* model,
                                                          const char* name, size_t* index);

/* What the model's file says of itself, in the order of the keys. A key that starts with a format's
 * name and a dot, such as "onnx.producer_name", is a field of that format; the others are the
 * author's own. */
TENON_API size_t TENON_CALL tenon_model_metadata_count(const tenon_model* model);
TENON_API const char* TENON_CALL tenon_model_metadata_key(const tenon_model* model, size_t index);
TENON_API const char* TENON_CALL tenon_model_metadata_value(const tenon_model* model, size_t index);

/* Where one node of the rewritten graph runs. */
typedef struct tenon_placement {
  uint32_t size;
  const char* node;
  const char* op;
  const char* backend; /* "host" for shape arithmetic and control flow */
  const char* reason;  /* why the backends preferred to this one declined; empty if none did */
} tenon_placement;

TENON_API size_t TENON_CALL tenon_model_node_count(const tenon_model* model);
TENON_API const tenon_placement* TENON_CALL tenon_model_node(const tenon_model* model,
                                                             size_t index);
/* JSON: the plan's stages, steps, nodes, transfers and memory layout. */
TENON_API tenon_error* TENON_CALL tenon_model_describe(const tenon_model* model, const char** json);

/* ---- Values ---- */

/* Wraps the caller's host memory without copying it. It must outlive the value's use. */
TENON_API tenon_error* TENON_CALL tenon_value_wrap(const tenon_tensor* tensor, tenon_value** value);
/* Allocates a host tensor, with undefined elements. */
TENON_API tenon_error* TENON_CALL tenon_value_allocate(tenon_dtype dtype, int32_t rank,
                                                       const int64_t* dims, tenon_value** value);
/* The same in the memory that a backend computes in, which may be the host's. */
TENON_API tenon_error* TENON_CALL tenon_value_allocate_on(tenon_runtime* runtime,
                                                          const char* backend, tenon_dtype dtype,
                                                          int32_t rank, const int64_t* dims,
                                                          tenon_value** value);
/* Wraps a buffer or an image on the application's own device. It must outlive the value's use. */
TENON_API tenon_error* TENON_CALL tenon_value_import(tenon_runtime* runtime, const char* backend,
                                                     const void* native, tenon_dtype dtype,
                                                     int32_t rank, const int64_t* dims,
                                                     tenon_value** value);
/* Fills in where a tensor lies on its device; the caller has set the struct's `size` and `type`. */
TENON_API tenon_error* TENON_CALL tenon_value_export(const tenon_value* value, void* native);
TENON_API tenon_error* TENON_CALL tenon_value_sequence(const tenon_value* const* items,
                                                       size_t count, tenon_value** value);
TENON_API tenon_error* TENON_CALL tenon_value_none(tenon_value** value);
/* Reads a value that is stored in a model format's own way, such as an ONNX .pb file. Such files
 * do not say what they hold, so `kind` and `optional` do. */
TENON_API tenon_error* TENON_CALL tenon_value_load(tenon_runtime* runtime, const char* path,
                                                   tenon_kind kind, int32_t optional,
                                                   tenon_value** value);
TENON_API void TENON_CALL tenon_value_destroy(tenon_value* value);
TENON_API tenon_kind TENON_CALL tenon_value_kind(const tenon_value* value);
/* A tensor's type and shape, and its `data` if it is on the host. Nothing is copied. */
TENON_API tenon_error* TENON_CALL tenon_value_describe(const tenon_value* value,
                                                       tenon_tensor* tensor);
/* The backend on whose device a tensor lies; NULL for the host, and for any other kind of value. */
TENON_API const char* TENON_CALL tenon_value_backend(const tenon_value* value);
/* A tensor's elements on the host. One that is on a device is copied here by each call. */
TENON_API tenon_error* TENON_CALL tenon_value_view(tenon_value* value, tenon_tensor* view);
/* Copy bytes to or from a tensor. On a device they take their turn after the runs submitted. */
TENON_API tenon_error* TENON_CALL tenon_value_write(tenon_value* value, uint64_t offset,
                                                    const void* from, uint64_t bytes);
TENON_API tenon_error* TENON_CALL tenon_value_read(const tenon_value* value, uint64_t offset,
                                                   void* to, uint64_t bytes);
/* A sequence's length, and a new handle to one of its items. */
TENON_API size_t TENON_CALL tenon_value_length(const tenon_value* value);
TENON_API tenon_error* TENON_CALL tenon_value_item(const tenon_value* value, size_t index,
                                                   tenon_value** item);

/* ---- Session ---- */

TENON_API tenon_error* TENON_CALL tenon_session_create(const tenon_model* model,
                                                       tenon_session** session);
/* An asynchronous run is cancelled first, and its `done` is still called. */
TENON_API void TENON_CALL tenon_session_destroy(tenon_session* session);

/* There are two ways to give an input; it then stays set for later runs.
 * One: set the placeholders in its shape, and fill the session's own memory through a view, which
 * is valid until that input is viewed or set again. A GPU fetches it from there with no memcpy. */
TENON_API tenon_error* TENON_CALL tenon_session_set_placeholder(tenon_session* session,
                                                                const char* name, int64_t size);
TENON_API tenon_error* TENON_CALL tenon_session_input_view(tenon_session* session, size_t index,
                                                           tenon_tensor* view);
/* Two: hand over a value, whose memory the session then shares. Its shape sets the placeholders. */
TENON_API tenon_error* TENON_CALL tenon_session_set_input(tenon_session* session, size_t index,
                                                          const tenon_value* value);

/* Makes later runs put an output into this tensor, which must have the result's shape. NULL gives
 * the output back to the session. */
TENON_API tenon_error* TENON_CALL tenon_session_set_output(tenon_session* session, size_t index,
                                                           const tenon_value* value);

/* Computes the listed outputs, or all of them when `count` is 0. */
TENON_API tenon_error* TENON_CALL tenon_session_run(tenon_session* session, const size_t* outputs,
                                                    size_t count);
/* A run in two halves. `submit` does the host's part, and leaves the rest running on the device,
 * where runs take effect in the order of their submission. `wait` completes all the session's runs
 * and returns their errors; until then, leave alone its input views and the outputs set on the
 * host.
 *
 * `sync` may be NULL, or tell `backend` what to wait for before this run and what to signal after
 * it. Unless `sync` itself is refused, it does both even if the run fails. */
TENON_API tenon_error* TENON_CALL tenon_session_submit(tenon_session* session,
                                                       const size_t* outputs, size_t count,
                                                       const char* backend, const void* sync);
TENON_API tenon_error* TENON_CALL tenon_session_wait(tenon_session* session);

/* Receives the end of an asynchronous run, on that run's thread, and owns `error`. It may use the
 * session: to read the outputs, to start the next run, or to destroy it. */
typedef void(TENON_CALL* tenon_done_fn)(void* user, tenon_error* error);

/* A whole run on a thread of its own; the call returns at once. Until the run ends, the session
 * refuses all but `cancel`, `wait` and `destroy`. `done` is called once, unless this call fails,
 * and `wait` returns after it has. If `done` is NULL, `wait` returns the run's error. */
TENON_API tenon_error* TENON_CALL tenon_session_run_async(tenon_session* session,
                                                          const size_t* outputs, size_t count,
                                                          tenon_done_fn done, void* user);
/* Makes the run in progress end with TENON_ERROR_CANCELLED. Any thread may call it. */
TENON_API void TENON_CALL tenon_session_cancel(tenon_session* session);
/* Gives back the memory that the session keeps for later runs. Its inputs and outputs stay. */
TENON_API tenon_error* TENON_CALL tenon_session_trim(tenon_session* session);

/* An output's elements on the host, to read until the next run. It waits for a submitted run. */
TENON_API tenon_error* TENON_CALL tenon_session_output_view(tenon_session* session, size_t index,
                                                            tenon_tensor* view);
/* A new handle to an output, where it was computed and with no copy. It outlives later runs and the
 * session, and can be an input of any session of the same runtime. */
TENON_API tenon_error* TENON_CALL tenon_session_output(tenon_session* session, size_t index,
                                                       tenon_value** value);

/* One kernel's turn in the last run. A fused kernel is listed under its main node. */
typedef struct tenon_timing {
  uint32_t size;
  const char* node;
  const char* op;
  const char* backend;
  const char* kernel;
  uint64_t start_ns; /* from the start of the run */
  uint64_t duration_ns;
  uint64_t flops; /* 0 when not counted */
} tenon_timing;

TENON_API tenon_error* TENON_CALL tenon_session_set_profiling(tenon_session* session,
                                                              int32_t enabled);
/* Timings are valid until the next run. There are none during an asynchronous run. */
TENON_API size_t TENON_CALL tenon_session_timing_count(const tenon_session* session);
TENON_API const tenon_timing* TENON_CALL tenon_session_timing(const tenon_session* session,
                                                              size_t index);

/* Totals over the session's life. A run at recent shapes adds to neither of the first two. */
typedef struct tenon_counters {
  uint32_t size; /* set by the caller */
  uint64_t binds;
  uint64_t allocations;
  uint64_t transfers;
  uint64_t reserved_bytes; /* held now for tensors and scratch, on the host and on devices */
} tenon_counters;

TENON_API tenon_error* TENON_CALL tenon_session_counters(const tenon_session* session,
                                                         tenon_counters* counters);

#ifdef __cplusplus
}
#endif

#endif
