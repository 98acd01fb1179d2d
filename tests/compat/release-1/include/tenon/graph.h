/* Builds a model in code, from Tenon's operators. graph.hpp wraps it for C++.
 *
 *   tenon_builder_create(runtime, &builder);
 *   tenon_builder_add_input(builder, &port, &x);
 *   tenon_builder_add_node(builder, &relu_of_x, &y);
 *   tenon_builder_set_outputs(builder, 1, &name, &y);
 *   tenon_builder_build(builder, NULL, &model);
 *
 * Operators mean what they do in ONNX opset TENON_OPSET; a plugin's operators may be used too, but
 * none that has a subgraph. Arguments are copied. A call that fails changes nothing. */
#ifndef TENON_GRAPH_H
#define TENON_GRAPH_H

#include "tenon/tenon.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_builder tenon_builder;

TENON_API tenon_error* TENON_CALL tenon_builder_create(tenon_runtime* runtime,
                                                       tenon_builder** builder);
TENON_API void TENON_CALL tenon_builder_destroy(tenon_builder* builder);

/* Its name must be new. Its sizes may be placeholders. */
TENON_API tenon_error* TENON_CALL tenon_builder_add_input(tenon_builder* builder,
                                                          const tenon_port* port, tenon_id* id);
/* `elements` is on the host. `name` may be NULL. */
TENON_API tenon_error* TENON_CALL tenon_builder_add_constant(tenon_builder* builder,
                                                             const char* name,
                                                             const tenon_tensor* elements,
                                                             tenon_id* id);
/* Checks the node, works out its outputs' types and shapes, and fills in node->output_count ids.
 * Its name, domain and output_names may be NULL. */
TENON_API tenon_error* TENON_CALL tenon_builder_add_node(tenon_builder* builder,
                                                         const tenon_node_spec* node,
                                                         tenon_id* outputs);
/* A value's name, type and shape. */
TENON_API tenon_error* TENON_CALL tenon_builder_describe(tenon_builder* builder, tenon_id id,
                                                         const tenon_port** port);

/* Replaces the outputs. The calls below see only the nodes and inputs that these depend on. */
TENON_API tenon_error* TENON_CALL tenon_builder_set_outputs(tenon_builder* builder, size_t count,
                                                            const char* const* names,
                                                            const tenon_id* ids);
/* NULL when the backend takes every node as it stands, whole or decomposed; TENON_ERROR_UNSUPPORTED
 * lists those that it declines, and why. Nothing is rewritten or compiled. */
TENON_API tenon_error* TENON_CALL tenon_builder_check_backend(const tenon_builder* builder,
                                                              const char* name);
/* Compiles the graph as tenon_model_load does a file, with the same options. The builder can go on
 * being used, or be destroyed. */
TENON_API tenon_error* TENON_CALL tenon_builder_build(const tenon_builder* builder,
                                                      const tenon_options* options,
                                                      tenon_model** model);
/* Writes the graph as tenon_convert, in files.h, does a file's. */
TENON_API tenon_error* TENON_CALL tenon_builder_save(const tenon_builder* builder,
                                                     const tenon_options* options,
                                                     const char* format, const char* encoding,
                                                     const char* path);

#ifdef __cplusplus
}
#endif

#endif
