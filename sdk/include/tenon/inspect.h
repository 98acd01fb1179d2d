/* What a model's file says of itself, and what a tensor is without fetching it. */
#ifndef TENON_INSPECT_H
#define TENON_INSPECT_H

#include "tenon/tenon.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model's metadata, in the order of its keys. A key that starts with a format's name and a dot,
 * such as "onnx.producer_name", is a field of that format; the others are the author's own. The
 * getters return NULL past the end. */
TENON_API size_t TENON_CALL tenon_model_metadata_count(const tenon_model* model);
TENON_API const char* TENON_CALL tenon_model_metadata_key(const tenon_model* model, size_t index);
TENON_API const char* TENON_CALL tenon_model_metadata_value(const tenon_model* model, size_t index);

/* A tensor's type and shape, and its `data` if it is on the host. Nothing is copied. */
TENON_API tenon_error* TENON_CALL tenon_value_describe(const tenon_value* value,
                                                       tenon_tensor* tensor);
/* The backend on whose device a tensor lies; NULL for the host, and for any other kind of value. */
TENON_API const char* TENON_CALL tenon_value_backend(const tenon_value* value);

#ifdef __cplusplus
}
#endif

#endif
