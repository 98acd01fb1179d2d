/* The part of the plugin ABI for sources, which turn URLs into local files. source.hpp wraps it. */
#ifndef TENON_PLUGIN_SOURCE_H
#define TENON_PLUGIN_SOURCE_H

#include "tenon/files.h"
#include "tenon/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_source_setup {
  uint32_t size;
  tenon_context* context;
  const char* const* values; /* one checked value per option */
  const char* cache_folder;  /* runtime.cache_dir; empty when nothing should be kept there */
  /* Nonzero when the download is no model but one file, as for tenon_fetch. No format vouches for
   * that file, and it must not displace a model of the same URL. */
  int32_t lone_file;
} tenon_source_setup;

typedef struct tenon_fetch_args {
  uint32_t size;
  /* Nonzero when the host is only looking, since it cannot list a folder. */
  int32_t optional;
  const char* url;     /* what to call the file in a cache */
  const char* address; /* where to get it: `url`, as the application has rewritten it */
  /* What the model's format knows of the file; see tenon_file_request. */
  uint64_t byte_count;
  const char* version;
  /* To be called often, even while nothing arrives; `total` is 0 while unknown. After a nonzero
   * result, return TENON_ERROR_CANCELLED. */
  int32_t(TENON_CALL* progress)(void* progress_user, uint64_t received, uint64_t total);
  void* progress_user;
} tenon_fetch_args;

/* A download is the files of one model, which are of use only together. The host opens it, fetches
 * each file, says `keep` if the model has been accepted, and closes it. Until `keep` the files are
 * unverified, and must not displace an older copy. Each download serves one thread. */
struct tenon_url_source {
  uint32_t size;
  const char* name;
  const char* schemes; /* "http|https" */
  size_t option_count;
  const tenon_option* const* options;

  /* `url` is the model's, as the application gave it; or the first file's, for a local model.
   * `setup` outlives the download. */
  tenon_error*(TENON_CALL* open)(const tenon_source_setup* setup, const char* url, void** download);
  /* Sets `path` to a local file, which the host maps before its next call and may read long after
   * `close`: it may be renamed or removed, but never rewritten. NULL for an optional file that is
   * not there. */
  tenon_error*(TENON_CALL* fetch)(void* download, const tenon_fetch_args* args, const char** path);
  void(TENON_CALL* close)(void* download);

  /* The rest is optional. An error from `keep` is only a warning. */
  tenon_error*(TENON_CALL* keep)(void* download);
  /* The load has failed, in a fetch or in the format. Nonzero has the host fetch everything anew,
   * for a source that has another copy to offer: an older one, or a fresh one for a damaged one. It
   * is asked at most twice, and never after a cancellation. */
  int32_t(TENON_CALL* retry)(void* download, const tenon_error* failure);
  /* As tenon_cache_list and tenon_cache_clear. */
  tenon_error*(TENON_CALL* list)(const tenon_source_setup* setup, tenon_cache_entry_fn visit,
                                 void* user);
  tenon_error*(TENON_CALL* clear)(const tenon_source_setup* setup, const char* url);
};

#ifdef __cplusplus
}
#endif

#endif
