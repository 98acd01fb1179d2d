/* Your own GPU operators, from a JSON spec and a GLSL body: see docs/kernel-specs.md. kernel.hpp
 * wraps this for C++.
 *
 *   tenon_runtime_add_kernel_file(runtime, "scaled_add.kernel.json");
 *   tenon_kernel_create(runtime, "com.example::ScaledAdd", NULL, &kernel);
 *   tenon_kernel_set(kernel, "alpha", 0.5);
 *   tenon_value* sum = NULL;
 *   tenon_kernel_run(kernel, inputs, 2, &sum, 1); */
#ifndef TENON_KERNEL_H
#define TENON_KERNEL_H

#include "tenon/tenon.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Runs one kernel on tensors, without a model. It serves one thread at a time. */
typedef struct tenon_kernel tenon_kernel;

/* Registers an operator, as if its spec lay in a plugin folder. Its name must be new. Shader errors
 * call the body `body_name`, which may be NULL. */
TENON_API tenon_error* TENON_CALL tenon_runtime_add_kernel(tenon_runtime* runtime, const char* spec,
                                                           const char* body, const char* body_name);
/* The same from a spec's file, and the body beside it. */
TENON_API tenon_error* TENON_CALL tenon_runtime_add_kernel_file(tenon_runtime* runtime,
                                                                const char* path);

/* `name` is "domain::Name". `options` choose the backend, as for tenon_model_load. */
TENON_API tenon_error* TENON_CALL tenon_kernel_create(tenon_runtime* runtime, const char* name,
                                                      const tenon_options* options,
                                                      tenon_kernel** kernel);
TENON_API void TENON_CALL tenon_kernel_destroy(tenon_kernel* kernel);
TENON_API size_t TENON_CALL tenon_kernel_output_count(const tenon_kernel* kernel);

/* Set a config value or a parameter for later runs. A parameter never causes a compile. */
TENON_API tenon_error* TENON_CALL tenon_kernel_set(tenon_kernel* kernel, const char* name,
                                                   double value);
TENON_API tenon_error* TENON_CALL tenon_kernel_set_choice(tenon_kernel* kernel, const char* name,
                                                          const char* choice);

/* Inputs and outputs are in the spec's order, on the host or on a device. An output that is given
 * must have the result's type and shape. One that is NULL becomes a new value, on the device. */
TENON_API tenon_error* TENON_CALL tenon_kernel_run(tenon_kernel* kernel,
                                                   const tenon_value* const* inputs,
                                                   size_t input_count, tenon_value** outputs,
                                                   size_t output_count);

#ifdef __cplusplus
}
#endif

#endif
