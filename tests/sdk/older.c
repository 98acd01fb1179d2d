/* The C example as a header without the newest fields would have built it. Where those fields lie,
 * the host would find bytes that crash it. */
#include <stddef.h>

#define tenon_plugin_entry current_entry
#include "../../sdk/examples/backend_c/backend.c" /* NOLINT(bugprone-suspicious-include) */
#undef tenon_plugin_entry

static void shorten(void* to, const void* from, size_t full_size, uint32_t size) {
  memset(to, 0x7f, full_size);
  memcpy(to, from, size);
  memcpy(to, &size, sizeof size);
}

TENON_EXPORT const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host_table) {
  static tenon_backend backend;
  static const tenon_backend* const backends[] = {&backend};
  static tenon_plugin plugin;
  const tenon_plugin* current = current_entry(host_table);
  shorten(&backend, current->backends[0], sizeof backend, offsetof(tenon_backend, create_stream));
  shorten(&plugin, current, sizeof plugin, offsetof(tenon_plugin, decoder_count));
  plugin.backends = backends;
  return &plugin;
}
