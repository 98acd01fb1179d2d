/* The structs through which an application shares its OpenGL or OpenGL ES objects with the `opengl`
 * backend. In each, set `size` to its sizeof and `type` to its constant. The objects stay the
 * application's, and must outlive Tenon's use of them. */
#ifndef TENON_OPENGL_H
#define TENON_OPENGL_H

#include "tenon/types.h"

enum {
  TENON_OPENGL_CONTEXT = 0x474c0001,
  TENON_OPENGL_BUFFER = 0x474c0002,
  TENON_OPENGL_TEXTURE = 0x474c0003
};

/* For tenon_options_set_device. The context needs OpenGL 4.3 or OpenGL ES 3.1. It must be current
 * on the calling thread in tenon_runtime_create, and in every later call that uses the backend.
 * Each call leaves its state as it was, and its commands take effect in order with the
 * application's. */
typedef struct tenon_opengl_context {
  uint32_t size;
  uint32_t type;
  void* context; /* an EGLContext or a GLXContext; NULL for whichever is current */
} tenon_opengl_context;

/* For tenon_value_import and tenon_value_export: a dense tensor in a buffer object, which is not
 * mapped (unless persistently) while Tenon uses it. Kernels use it where it lies if `offset` is a
 * multiple of 16 and of GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT, and the tensor's bytes are a
 * multiple of 16. Otherwise each use copies it, on the device. */
typedef struct tenon_opengl_buffer {
  uint32_t size;
  uint32_t type;
  uint32_t name;
  uint64_t offset;
} tenon_opengl_buffer;

/* For tenon_value_import: the first level of a GL_TEXTURE_2D in GL_RGBA8, as a uint8 tensor of
 * shape [height, width, 4] or [1, height, width, 4]. Row 0 is at t = 0. Each use copies it, on the
 * device. */
typedef struct tenon_opengl_texture {
  uint32_t size;
  uint32_t type;
  uint32_t name;
} tenon_opengl_texture;

#endif
