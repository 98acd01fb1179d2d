/* The vocabulary that the application API (tenon.h) and the plugin ABI (plugin.h) share.
 *
 * A struct that begins with `size` may grow at its end in later releases: whoever fills it sets
 * `size` to its sizeof, and whoever reads it reads nothing past that. Strings are UTF-8. */
#ifndef TENON_TYPES_H
#define TENON_TYPES_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32)
#define TENON_CALL __cdecl
#define TENON_EXPORT __declspec(dllexport)
#else
#define TENON_CALL
#define TENON_EXPORT __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A failure, owned by whoever receives it. Calls that can fail return one, or NULL on success. */
typedef struct tenon_error tenon_error;

/* Later releases may add codes. */
typedef int32_t tenon_code;
enum {
  TENON_ERROR_INVALID_ARGUMENT = 1, /* the caller's input, options or configuration */
  TENON_ERROR_INVALID_MODEL = 2,    /* a missing, damaged or inconsistent model */
  TENON_ERROR_UNSUPPORTED = 3,      /* valid, but nothing here can do it */
  TENON_ERROR_UNAVAILABLE = 4,      /* a plugin, driver or device is absent */
  TENON_ERROR_OUT_OF_MEMORY = 5,
  TENON_ERROR_DEVICE = 6,
  TENON_ERROR_CANCELLED = 7,
  TENON_ERROR_INTERNAL = 8,
  TENON_ERROR_LIMIT = 9 /* past a key of [limits], which the user may raise */
};

/* Element types, numbered as in ONNX. Types narrower than a byte are packed from the low bits up,
 * with no padding between rows. A bool is one byte, 0 or 1. */
typedef int32_t tenon_dtype;
enum {
  TENON_UNDEFINED = 0,
  TENON_FLOAT32 = 1,
  TENON_UINT8 = 2,
  TENON_INT8 = 3,
  TENON_UINT16 = 4,
  TENON_INT16 = 5,
  TENON_INT32 = 6,
  TENON_INT64 = 7,
  TENON_BOOL = 9,
  TENON_FLOAT16 = 10,
  TENON_FLOAT64 = 11,
  TENON_UINT32 = 12,
  TENON_UINT64 = 13,
  TENON_BFLOAT16 = 16,
  TENON_FLOAT8_E4M3FN = 17,
  TENON_FLOAT8_E4M3FNUZ = 18,
  TENON_FLOAT8_E5M2 = 19,
  TENON_FLOAT8_E5M2FNUZ = 20,
  TENON_UINT4 = 21,
  TENON_INT4 = 22,
  TENON_FLOAT4_E2M1 = 23,
  TENON_FLOAT8_E8M0 = 24,
  TENON_UINT2 = 25,
  TENON_INT2 = 26
};

typedef int32_t tenon_kind;
enum {
  TENON_KIND_NONE = 0, /* an optional that holds nothing */
  TENON_KIND_TENSOR = 1,
  TENON_KIND_SEQUENCE = 2 /* of tensors */
};

enum { TENON_UNKNOWN = -1 }; /* a rank or a size that is not known yet */

/* A dense row-major tensor that somebody else owns. This struct never grows. */
typedef struct tenon_tensor {
  tenon_dtype dtype;
  int32_t rank;
  const int64_t* dims;
  void* data;      /* host memory, aligned to the element; NULL for a tensor on a device */
  void* buffer;    /* the backend's own buffer handle; NULL for a tensor on the host */
  uint64_t offset; /* bytes into `buffer` */
} tenon_tensor;

/* A model's input or output, as it is known before a run. */
typedef struct tenon_port {
  uint32_t size;
  tenon_kind kind;
  int32_t optional; /* nonzero when it may hold nothing */
  tenon_dtype dtype;
  const char* name;
  int32_t rank;                 /* or TENON_UNKNOWN */
  const int64_t* dims;          /* each a size or TENON_UNKNOWN */
  const char* const* dim_names; /* a placeholder or an expression for an unknown size, else NULL */
} tenon_port;

/* ---- Nodes, as applications and formats add them to a graph ---- */

/* The ONNX opset whose meaning the standard operators have. */
#define TENON_OPSET 26

typedef int32_t tenon_attribute_type;
enum {
  TENON_ATTRIBUTE_INT = 0,     /* data: int64_t[1] */
  TENON_ATTRIBUTE_FLOAT = 1,   /* float[1] */
  TENON_ATTRIBUTE_STRING = 2,  /* const char*[1] */
  TENON_ATTRIBUTE_INTS = 3,    /* int64_t[count] */
  TENON_ATTRIBUTE_FLOATS = 4,  /* float[count] */
  TENON_ATTRIBUTE_STRINGS = 5, /* const char*[count] */
  TENON_ATTRIBUTE_TENSOR = 6,  /* tenon_tensor[1], on the host */
  TENON_ATTRIBUTE_GRAPH = 7    /* tenon_graph*[1] of plugin.h, from formats only */
};

typedef struct tenon_attribute {
  uint32_t size;
  tenon_attribute_type type;
  const char* name;
  const void* data;
  size_t count;
} tenon_attribute;

/* A value of a graph under construction, unique within the model. A subgraph may use the values of
 * the graphs around it. */
typedef uint32_t tenon_id;
enum { TENON_OMITTED = 0 }; /* an optional input that is left out */

typedef struct tenon_node_spec {
  uint32_t size;
  const char* name;
  const char* domain;
  const char* op;
  size_t input_count;
  const tenon_id* inputs;
  size_t output_count;
  const char* const* output_names;
  size_t attribute_count;
  const tenon_attribute* const* attributes;
} tenon_node_spec;

/* ---- The log and plugins ---- */

typedef int32_t tenon_log_level;
enum { TENON_LOG_DEBUG = 0, TENON_LOG_INFO = 1, TENON_LOG_WARNING = 2, TENON_LOG_ERROR = 3 };

/* A plugin's one entry point; plugin.h defines both structs. */
struct tenon_host;
struct tenon_plugin;
typedef const struct tenon_plugin*(TENON_CALL* tenon_plugin_entry_fn)(const struct tenon_host*);

#ifdef __cplusplus
}
#endif

#endif
