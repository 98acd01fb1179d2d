/* Tenon's plugin ABI. plugin.hpp wraps it for C++.
 *
 * A plugin is a shared library that exports one symbol, tenon_plugin_entry. It links nothing of
 * Tenon's: it reaches the host through the table that the entry receives. It is never unloaded.
 *
 * Arguments are valid during the call, unless a comment says more. Errors come from
 * tenon_host.error_create, and belong to whoever receives them. No exception may cross over. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include "tenon/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only with a break; additions show in struct sizes. */
#define TENON_ABI_VERSION 1

typedef struct tenon_context tenon_context;     /* one runtime, as its plugins see it */
typedef struct tenon_constant tenon_constant;   /* a weight that has not been read yet */
typedef struct tenon_run tenon_run;             /* one run of one partition */
typedef struct tenon_source tenon_source;       /* a model's file, and the files beside it */
typedef struct tenon_graph tenon_graph;         /* a graph under construction */
typedef struct tenon_inference tenon_inference; /* one call of an operator's shape rule */

typedef struct tenon_export_args tenon_export_args; /* in plugin/export.h */
typedef struct tenon_url_source tenon_url_source;   /* in plugin/source.h */

/* ---- Options ---- */

typedef int32_t tenon_option_type;
enum {
  TENON_OPTION_TEXT = 0,
  TENON_OPTION_BOOL = 1,  /* delivered as "true" or "false" */
  TENON_OPTION_COUNT = 2, /* a decimal integer, 0 or more */
  TENON_OPTION_CHOICE = 3,
  TENON_OPTION_PATH = 4 /* delivered absolute, or empty */
};

/* A key of the configuration section that has the name of its backend, format or source. It may
 * name another, as in "cache.dir". A format's or a source's keys may differ from load to load. */
typedef struct tenon_option {
  uint32_t size;
  tenon_option_type type;
  const char* key;
  const char* default_value;
  const char* choices; /* for TENON_OPTION_CHOICE: "a|b|c" */
  const char* help;
} tenon_option;

/* ---- Graphs, as backends see them ----
 *
 * Operators mean what they do in ONNX opset TENON_OPSET, and every attribute with a default is
 * present. Backends are offered tensors only: never a subgraph, a sequence or shape arithmetic. */

typedef struct tenon_operand {
  uint32_t size;
  uint32_t index; /* its place in tenon_partition.operands, and in the tensors given to bind */
  const char* name;
  tenon_dtype dtype;
  int32_t rank;        /* or TENON_UNKNOWN */
  const int64_t* dims; /* a size, or a negative id; equal ids in one partition mean equal sizes */
  const int64_t* typical_dims;    /* sizes under the user's hints, or TENON_UNKNOWN */
  const tenon_constant* constant; /* NULL unless it is one; readable during claim and compile */
} tenon_operand;

enum {
  /* Output sizes depend on data (NonZero). Such a node is a partition of its own: bind sees
   * TENON_UNKNOWN sizes, and run gets its outputs from tenon_host.run_allocate_output. */
  TENON_NODE_DATA_DEPENDENT = 1
};

typedef struct tenon_node {
  uint32_t size;
  uint32_t flags;
  const char* name;
  const char* domain; /* "" for the standard operators */
  const char* op;
  size_t input_count;
  const tenon_operand* const* inputs; /* NULL where an optional input is left out */
  size_t output_count;
  const tenon_operand* const* outputs;
  size_t attribute_count;
  const tenon_attribute* const* attributes;
  uint32_t shape_operands; /* bit i is set when the elements of input i decide a shape */
} tenon_node;

/* Nodes that one backend runs as a unit. What is neither an input nor an output is the backend's to
 * lay out, fuse away or leave uncomputed. */
typedef struct tenon_partition {
  uint32_t size;
  size_t node_count;
  const tenon_node* const* nodes; /* each after those that feed it */
  size_t operand_count;
  const tenon_operand* const* operands;
  /* Inputs exclude constants, and operands that only decide a shape (see tenon_backend.bind). */
  size_t input_count;
  const tenon_operand* const* inputs;
  size_t output_count;
  const tenon_operand* const* outputs;
} tenon_partition;

/* A tensor's bytes as a file holds them, perhaps unaligned, and the decoder that reads them. */
typedef struct tenon_stored {
  uint32_t size;
  const char* encoding; /* NULL for plain elements, as in a tenon_tensor */
  const void* bytes;
  uint64_t byte_count;
  /* From the host only: nonzero when the constant is a matrix, and these are its transpose's. */
  int32_t transposed;
} tenon_stored;

/* ---- Backends ---- */

typedef int32_t tenon_device_kind;
enum {
  TENON_DEVICE_CPU = 0,
  TENON_DEVICE_GPU = 1,
  TENON_DEVICE_NPU = 2,
  TENON_DEVICE_SOFTWARE = 3 /* an emulated one: used when named, or when nothing else will do */
};

typedef struct tenon_device {
  uint32_t size;
  tenon_device_kind kind;
  tenon_dtype precision; /* the narrowest type in which it computes float32 tensors */
  int32_t selected;      /* nonzero for the one device that the instance runs on */
  const char* name;
} tenon_device;

/* A point in a stream's work; later points are greater. 0 is always complete. */
typedef uint64_t tenon_fence;

typedef struct tenon_run_args {
  uint32_t size;
  int32_t profiling; /* nonzero when tenon_host.run_record is wanted */
  tenon_run* run;
  /* In the partition's order and the backend's memory. Outputs overlap nothing. The host keeps them
   * alive until the stream has finished with them. */
  const tenon_tensor* inputs;
  const tenon_tensor* outputs;
  tenon_tensor scratch; /* the bytes that bind asked for, 64-byte aligned, not kept between runs */
} tenon_run_args;

/* Private device memory. Buffers belong to the instance, so that sessions can share them. Copies
 * take their turn in the stream, and have finished with host memory when they return. */
typedef struct tenon_device_memory {
  uint32_t size;
  tenon_error*(TENON_CALL* allocate)(void* instance, uint64_t bytes, void** buffer);
  void(TENON_CALL* release)(void* instance, void* buffer); /* from any thread */
  tenon_error*(TENON_CALL* upload)(void* instance, void* stream, const void* from, void* buffer,
                                   uint64_t offset, uint64_t bytes);
  tenon_error*(TENON_CALL* download)(void* instance, void* stream, void* buffer, uint64_t offset,
                                     void* to, uint64_t bytes);
} tenon_device_memory;

/* For a device that works on while the host does, or that an application shares.
 *
 * A backend with this table keeps alive what its queued work uses, so `release` may come at any
 * time. Its `upload` and `download` get a NULL stream outside sessions, and then act as if flushed.
 * A `native` is a struct of the backend's own header, which begins with uint32_t size and type.
 * No call may be NULL, but those that take a `native` may refuse every one. */
typedef struct tenon_interop {
  uint32_t size;
  /* Starts all queued work, and sets the fence that follows it (0 if it is complete). What any
   * stream of the instance is given afterwards takes effect after that work. */
  tenon_error*(TENON_CALL* flush)(void* instance, void* stream, tenon_fence* done);
  /* Queues a copy between two buffers, either of which may be staging memory. */
  tenon_error*(TENON_CALL* copy)(void* instance, void* stream, void* from, void* to,
                                 uint64_t bytes);
  /* A buffer for `copy` and `release`, which the host reads and writes at full speed at `data`,
   * 64-byte aligned. Both results stay NULL if the device has no such memory. */
  tenon_error*(TENON_CALL* allocate_staging)(void* instance, uint64_t bytes, void** buffer,
                                             void** data);
  /* A buffer like any other, for a tensor of this type and shape in the application's object. */
  tenon_error*(TENON_CALL* import_buffer)(void* instance, const void* native,
                                          const tenon_tensor* shape, void** buffer);
  tenon_error*(TENON_CALL* export_buffer)(void* instance, void* buffer, void* native);
  /* The work from here to the next `flush` waits for what `native` says, and then signals. */
  tenon_error*(TENON_CALL* synchronise)(void* instance, void* stream, const void* native);
} tenon_interop;

enum {
  /* It compiles only for known sizes. Claims may still show unknown ones: the host then compiles
   * the partition once for each set of shapes, at bind, and keeps a bounded number of programs. In
   * such a partition every size is known, and every operand that decides a shape is a constant. */
  TENON_BACKEND_FIXED_SHAPES = 1,
  /* Another way to reach a GPU. The default order leaves it out, unstarted, once an earlier backend
   * has a GPU, and also when its own device is software. */
  TENON_BACKEND_SECOND_CHOICE = 2
};

/* Four kinds of object, each destroyed before the one above it:
 *   instance  one per runtime, shared by threads
 *   program   a compiled partition, immutable, shared by threads
 *   stream    one per session: an ordered queue of work (optional; NULL without it)
 *   binding   a program at one set of shapes, on one stream, used by one thread at a time */
typedef struct tenon_backend {
  uint32_t size;
  /* Its place in the default order, highest first: 100 for a CPU, 200 and up for accelerators, 0
   * to be used only when named. Below 0, it is not even started until then. */
  int32_t priority;
  const char* name;
  size_t option_count;
  const tenon_option* const* options;
  const tenon_device_memory* memory; /* NULL when it computes in host memory */

  /* `values` has one checked value per option. `context` outlives the instance. A backend that
   * cannot run on this machine returns TENON_ERROR_UNAVAILABLE. */
  tenon_error*(TENON_CALL* create)(tenon_context* context, const char* const* values,
                                   void** instance);
  void(TENON_CALL* destroy)(void* instance);
  /* NULL past the last device. The result lives as long as the instance. */
  const tenon_device*(TENON_CALL* device)(void* instance, size_t index);

  /* NULL takes the node, at every size that its unknown dimensions may have. An error declines it,
   * and its message is the reason that users see. */
  tenon_error*(TENON_CALL* claim)(void* instance, const tenon_node* node);

  /* `partition` outlives the program, but its constants must be read now. */
  tenon_error*(TENON_CALL* compile)(void* instance, const tenon_partition* partition,
                                    void** program);
  void(TENON_CALL* destroy_program)(void* program);

  /* `operands` holds the checked shape of every operand of the partition. Those whose elements
   * decide a shape (Reshape's second input, say) have them in `data`, constant or not. */
  tenon_error*(TENON_CALL* bind)(void* program, void* stream, const tenon_tensor* operands,
                                 uint64_t* scratch_bytes, void** binding);
  void(TENON_CALL* destroy_binding)(void* binding);

  /* Runs, or queues the work and sets `done`, which starts as 0. */
  tenon_error*(TENON_CALL* run)(void* binding, const tenon_run_args* args, tenon_fence* done);

  /* All three, or none. `wait` returns the errors of the queued work. */
  tenon_error*(TENON_CALL* create_stream)(void* instance, void** stream);
  void(TENON_CALL* destroy_stream)(void* stream);
  tenon_error*(TENON_CALL* wait)(void* stream, tenon_fence fence);

  uint32_t flags;
  /* Optional. Offers a node together with the DequantizeLinear nodes that feed it and the
   * QuantizeLinear nodes that alone read it, before any of them is offered by itself. A group that
   * is taken reaches `compile` in one partition, and no other node reads the values inside it. */
  tenon_error*(TENON_CALL* claim_group)(void* instance, const tenon_partition* group);

  const tenon_interop* interop; /* optional; it needs `memory` and streams */
  /* Optional. In place of `create`, on the application's thread, when that supplies the device. */
  tenon_error*(TENON_CALL* adopt)(tenon_context* context, const char* const* values,
                                  const void* native, void** instance);
  /* Both, or neither. `self_test` computes something small with a known answer, and fails if the
   * device gets it wrong. The host calls it in a child process, and remembers the verdict for that
   * `identity`: the selected device and its driver's version, valid as long as the instance. */
  tenon_error*(TENON_CALL* self_test)(void* instance);
  const char*(TENON_CALL* identity)(void* instance);
  /* Optional. Gives back memory that the instance keeps for reuse. Runs may be in progress. */
  tenon_error*(TENON_CALL* trim)(void* instance);
} tenon_backend;

/* ---- Operators that a plugin adds. Called from any thread. ---- */

typedef struct tenon_attribute_spec {
  uint32_t size;
  int32_t required;
  const tenon_attribute* attribute; /* its name and type, and its default unless it is required */
} tenon_attribute_spec;

/* Backends are offered its nodes like any other; `reference` runs them with this kernel. The two
 * rules report a node that makes no sense with TENON_ERROR_INVALID_MODEL. */
typedef struct tenon_operator {
  uint32_t size;
  uint32_t shape_operands; /* bit i: `infer_shapes` reads the elements of input i */
  const char* domain;      /* its own, such as "com.example" */
  const char* name;
  size_t min_inputs; /* those after these are optional */
  size_t max_inputs;
  size_t output_count;
  size_t attribute_count;
  const tenon_attribute_spec* const* attributes;

  /* Optional. Checks the inputs' types and sets the outputs', which start as the first input's. */
  tenon_error*(TENON_CALL* infer_types)(const tenon_node* node, tenon_dtype* outputs);
  /* Optional; without it, outputs have the first input's shape. It calls
   * tenon_host.inference_set_shape for each output. All ranks are known and shape operands are
   * constants, but at load a size may still be a negative id. */
  tenon_error*(TENON_CALL* infer_shapes)(const tenon_node* node, tenon_inference* inference);
  /* Fills host tensors; an input that is left out has type TENON_UNDEFINED. Equal inputs must give
   * equal outputs. Not called when every output is empty. NULL if only backends can run it. */
  tenon_error*(TENON_CALL* run)(const tenon_node* node, const tenon_tensor* inputs,
                                const tenon_tensor* outputs);
  /* Optional, without `run`: the backend that users are told to choose when none takes it. */
  const char* backend;
} tenon_operator;

/* ---- Decoders: from a tensor's stored bytes to its elements. Called from any thread. ---- */

typedef struct tenon_decoder {
  uint32_t size;
  const char* name; /* the encoding */
  tenon_error*(TENON_CALL* decode)(const void* bytes, uint64_t byte_count, const tenon_tensor* to);
  /* Optional. With NULL for `bytes`, sets `byte_count` to the room that it needs. Given that room,
   * fills it and sets `byte_count` to what it used. `channel_axis` is the axis of the tensor's
   * output channels, or TENON_UNKNOWN. For a type or values that the encoding cannot hold, either
   * call returns TENON_ERROR_UNSUPPORTED. */
  tenon_error*(TENON_CALL* encode)(const tenon_tensor* from, int32_t channel_axis, void* bytes,
                                   uint64_t* byte_count);
} tenon_decoder;

/* ---- Formats: from a file to a graph. Called from any thread. ---- */

typedef struct tenon_import_args {
  uint32_t size;
  /* TENON_KIND_NONE for a model. Otherwise the file holds one value of this kind, perhaps optional,
   * and the graph to build has no inputs and that value as its output; or no output, for an
   * optional that holds nothing. */
  tenon_kind value_kind;
  int32_t value_optional;
  const char* name;  /* the path or the URL, for messages */
  const void* bytes; /* the whole file, mapped; weights may point into it */
  uint64_t byte_count;
  tenon_source* source;
  tenon_graph* graph;
  const char* file_name;     /* the last step of `name`; empty for a model in memory */
  const char* const* values; /* one checked value per option */
  /* The user's limits on what the host cannot see: how deep subgraphs, functions and types nest,
   * how many bytes the format unpacks from the model's files, and how much memory it holds. */
  uint64_t max_nesting;
  uint64_t max_inflated_bytes;
  uint64_t max_memory_bytes;
} tenon_import_args;

/* Another file of a model. The host checks its size, and the format its contents: only when the
 * import succeeds does a source keep what it has downloaded. */
typedef struct tenon_file_request {
  uint32_t size;
  const char* path;    /* relative to the model, or to model.weight_dir */
  uint64_t byte_count; /* 0 when unknown */
  /* NULL, or a text that changes whenever the contents do: a checksum, or the time of writing. A
   * source may then use a copy that it fetched under the same text, and not ask the server. */
  const char* version;
} tenon_file_request;

typedef struct tenon_format {
  uint32_t size;
  const char* name;
  /* "onnx|pb": files so named go to this format first; the others are tried on it in turn. */
  const char* extensions;
  /* Nonzero when the bytes may be a model in this format. */
  int32_t(TENON_CALL* recognise)(const void* bytes, uint64_t byte_count);
  tenon_error*(TENON_CALL* import_graph)(tenon_context* context, const tenon_import_args* args);

  /* Optional, for a model that is a folder: "a.json|b.json", the files that may stand for it, best
   * first. Files so named go to this format first. */
  const char* index_files;
  size_t option_count;
  const tenon_option* const* options;
  /* Optional. Writes a model; a failure leaves what was there before. */
  tenon_error*(TENON_CALL* export_graph)(tenon_context* context, const tenon_export_args* args);
} tenon_format;

/* ---- The two tables ---- */

enum { TENON_FINGERPRINT_SIZE = 33 };

/* Lives as long as the process. Its calls are safe from any thread, but a run, a source or a graph
 * serves one thread at a time. */
typedef struct tenon_host {
  uint32_t size;
  uint32_t abi_version;

  tenon_error*(TENON_CALL* error_create)(tenon_code code, const char* message);
  tenon_code(TENON_CALL* error_code)(const tenon_error* error);
  const char*(TENON_CALL* error_message)(const tenon_error* error);
  void(TENON_CALL* error_destroy)(tenon_error* error);

  void(TENON_CALL* log)(tenon_context* context, tenon_log_level level, const char* message);
  /* Counted host memory, 64-byte aligned. NULL when there is none. */
  void*(TENON_CALL* allocate)(tenon_context* context, uint64_t bytes);
  void(TENON_CALL* release)(tenon_context* context, void* memory, uint64_t bytes);
  /* The compile cache, which outlasts the process. The key must cover all that the bytes depend
   * on. A hit returns memory for `release`; a miss returns NULL. Storing never fails. */
  void*(TENON_CALL* cache_load)(tenon_context* context, const char* key, uint64_t* byte_count);
  void(TENON_CALL* cache_store)(tenon_context* context, const char* key, const void* bytes,
                                uint64_t byte_count);

  /* Nonzero, with `stored` filled, when the constant is still encoded in its file. A backend that
   * knows the encoding can skip the decoder; it calls constant_close when it has read them. */
  int32_t(TENON_CALL* constant_stored)(const tenon_constant* constant, tenon_stored* stored);
  /* Decodes a constant. Close each one once it is packed, so that only one is in memory. */
  tenon_error*(TENON_CALL* constant_open)(const tenon_constant* constant, tenon_tensor* elements);
  void(TENON_CALL* constant_close)(const tenon_constant* constant);

  /* Long runs ask between kernels, and return TENON_ERROR_CANCELLED. */
  int32_t(TENON_CALL* run_cancelled)(const tenon_run* run);
  /* Reports one kernel of partition->nodes[node]. `start_ns` counts from the call of `run`. */
  void(TENON_CALL* run_record)(tenon_run* run, size_t node, const char* kernel, uint64_t start_ns,
                               uint64_t duration_ns, uint64_t flops);
  tenon_error*(TENON_CALL* run_allocate_output)(tenon_run* run, size_t output, int32_t rank,
                                                const int64_t* dims, tenon_tensor* tensor);

  /* Maps a file for as long as the model's own bytes. */
  tenon_error*(TENON_CALL* source_map)(tenon_source* source, const tenon_file_request* file,
                                       const void** bytes, uint64_t* byte_count);

  /* A subgraph's inputs take their types from its node, so only their names matter. */
  tenon_error*(TENON_CALL* graph_add_input)(tenon_graph* graph, const tenon_port* port,
                                            tenon_id* id);
  /* Bytes with an encoding lie in the source and are read later; plain elements are copied now. */
  tenon_error*(TENON_CALL* graph_add_constant)(tenon_graph* graph, const char* name,
                                               tenon_dtype dtype, int32_t rank, const int64_t* dims,
                                               const tenon_stored* stored, tenon_id* id);
  /* An unknown operator is no error here: the host lists them all when the import ends. */
  tenon_error*(TENON_CALL* graph_add_node)(tenon_graph* graph, const tenon_node_spec* node,
                                           tenon_id* outputs);
  tenon_error*(TENON_CALL* graph_add_output)(tenon_graph* graph, const char* name, tenon_id id);
  /* The subgraph belongs to `graph`; once built, it goes into one node's attribute. */
  tenon_error*(TENON_CALL* graph_create_subgraph)(tenon_graph* graph, tenon_graph** subgraph);
  /* For tenon_model_metadata_*. A later value for the same key replaces the earlier one. */
  tenon_error*(TENON_CALL* graph_set_metadata)(tenon_graph* graph, const char* key,
                                               const char* value);

  /* A digest of a partition's nodes, shapes and weights, for a key of the compile cache. It fills
   * TENON_FINGERPRINT_SIZE characters, the last a NUL. During `compile` only. */
  tenon_error*(TENON_CALL* partition_fingerprint)(const tenon_partition* partition, char* text);
  /* Each of `dims` is a size, the id of an input's dimension, or TENON_UNKNOWN. */
  tenon_error*(TENON_CALL* inference_set_shape)(tenon_inference* inference, size_t output,
                                                int32_t rank, const int64_t* dims);
} tenon_host;

/* What a library offers. It lives as long as the process. */
typedef struct tenon_plugin {
  uint32_t size;
  uint32_t abi_version; /* TENON_ABI_VERSION */
  const char* version;
  size_t backend_count;
  const tenon_backend* const* backends;
  size_t decoder_count;
  const tenon_decoder* const* decoders;
  size_t format_count;
  const tenon_format* const* formats;
  size_t operator_count;
  const tenon_operator* const* operators;
  size_t source_count;
  const tenon_url_source* const* sources;
} tenon_plugin;

/* May be called more than once. It should only fill tables: devices start in `create`. */
TENON_EXPORT const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host);

#ifdef __cplusplus
}
#endif

#endif
