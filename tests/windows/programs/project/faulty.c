/* A plugin whose entry function crashes, or never returns. */
#include <windows.h>

#include "tenon/plugin.h"

static const tenon_plugin* volatile* volatile nowhere = NULL;

const tenon_plugin* tenon_plugin_entry(const tenon_host* host) {
  (void)host;
#ifdef HANGS
  Sleep(INFINITE);
#endif
  return *nowhere;
}
