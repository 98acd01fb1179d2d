/* Where models come from and go to: URLs, the application's own storage, and conversion. files.hpp
 * wraps it for C++.
 *
 * A location is a path or a URL, of a file or of a folder. A URL needs a source plugin for its
 * scheme. The callbacks below may be set in a runtime's options, and in those of one call, which
 * win. They are called on the thread of that call, and never after it. */
#ifndef TENON_FILES_H
#define TENON_FILES_H

#include "tenon/tenon.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Bytes that change hands without a copy. The receiver calls release(owner), once and on any
 * thread, unless that is NULL. This struct never grows. */
typedef struct tenon_blob {
  const void* data;
  uint64_t byte_count;
  void(TENON_CALL* release)(void* owner);
  void* owner;
} tenon_blob;

/* For a callback to return. The call that it serves then fails with this code and message. */
TENON_API tenon_error* TENON_CALL tenon_error_create(tenon_code code, const char* message);

/* ---- Callbacks. A blob starts as all zeros. ---- */

/* Gives the URL or the path to read in place of `url`, with no NUL; or nothing, to keep it. */
typedef tenon_error*(TENON_CALL* tenon_rewrite_fn)(void* user, const char* url, tenon_blob* result);
/* Gives a file's contents; or leaves `data` NULL if there is no such file. It replaces the file
 * system and the source plugins. Contents are released at the latest with their model. */
typedef tenon_error*(TENON_CALL* tenon_read_fn)(void* user, const char* location,
                                                tenon_blob* contents);
/* Follows each file from a URL: at most 20 times a second, and once when it is complete, even if it
 * came from a cache. `total` is 0 while unknown. A nonzero result cancels. */
typedef int32_t(TENON_CALL* tenon_progress_fn)(void* user, const char* url, uint64_t received,
                                               uint64_t total);

TENON_API tenon_error* TENON_CALL tenon_options_set_url_rewriter(tenon_options* options,
                                                                 tenon_rewrite_fn rewrite,
                                                                 void* user);
TENON_API tenon_error* TENON_CALL tenon_options_set_reader(tenon_options* options,
                                                           tenon_read_fn read, void* user);
TENON_API tenon_error* TENON_CALL tenon_options_set_progress(tenon_options* options,
                                                             tenon_progress_fn progress,
                                                             void* user);

/* ---- Files ---- */

/* Reads any file, such as a picture, in the way that tenon_model_load would. */
TENON_API tenon_error* TENON_CALL tenon_fetch(tenon_runtime* runtime, const char* location,
                                              const tenon_options* options, tenon_blob* contents);

/* Writes the model at `location` to `path`, in a format that can be written, such as "package". Its
 * weights are stored in `encoding` where that suits them; NULL keeps them all exact. */
TENON_API tenon_error* TENON_CALL tenon_convert(tenon_runtime* runtime, const char* location,
                                                const tenon_options* options, const char* format,
                                                const char* encoding, const char* path);

/* ---- The source plugins' caches ---- */

typedef struct tenon_cache_entry {
  uint32_t size;
  const char* url; /* as it was given to a load or a fetch */
  uint64_t byte_count;
  int64_t saved_at; /* in seconds since 1970 */
  int64_t used_at;
} tenon_cache_entry;

/* The entry is valid during the call. */
typedef void(TENON_CALL* tenon_cache_entry_fn)(void* user, const tenon_cache_entry* entry);

TENON_API tenon_error* TENON_CALL tenon_cache_list(tenon_runtime* runtime,
                                                   const tenon_options* options,
                                                   tenon_cache_entry_fn visit, void* user);
/* Removes the entry for a URL, if there is one; or all of them, for NULL. */
TENON_API tenon_error* TENON_CALL tenon_cache_clear(tenon_runtime* runtime,
                                                    const tenon_options* options, const char* url);

#ifdef __cplusplus
}
#endif

#endif
