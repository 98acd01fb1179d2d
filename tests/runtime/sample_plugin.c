/* A backend that declines every node. A test chooses its name and its faults by the name under
 * which it copies the library: "npu.so" offers the backend npu, and "npu.crash.so" crashes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tenon/plugin.h"

const char* sample_support_version(void);

static const tenon_host* host;
static char file_name[256];
static char backend_name[256];

static int is(const char* trait) {
  return strstr(file_name + strlen(backend_name), trait) != NULL;
}

static void hang(void) {
  for (;;) {
    pause();
  }
}

/* Each process that loads the library signs the file that SAMPLE_JOURNAL names. */
static void sign_journal(void) {
  const char* path = getenv("SAMPLE_JOURNAL");
  FILE* journal = path != NULL ? fopen(path, "a") : NULL;
  if (journal != NULL) {
    fprintf(journal, "%s\n", program_invocation_short_name);
    fclose(journal);
  }
}

__attribute__((constructor)) static void on_load(void) {
  Dl_info self;
  dladdr(file_name, &self);
  snprintf(file_name, sizeof file_name, "%s", strrchr(self.dli_fname, '/') + 1);
  snprintf(backend_name, sizeof backend_name, "%.*s", (int)strcspn(file_name, "."), file_name);
  sign_journal();
  if (is(".chatty")) {
    printf("{\"hello\": %0100000d\n", 0);
    fflush(stdout);
  }
  if (is(".crash")) {
    raise(SIGSEGV);
  }
  if (is(".exit")) {
    exit(0);
  }
  if (is(".hang")) {
    hang();
  }
}

/* The device's name shows the values that the host delivered. */
typedef struct instance {
  tenon_device device;
  char name[256];
} instance;

static tenon_error* create(tenon_context* context, const char* const* values, void** result) {
  (void)context;
  if (is(".stuck")) {
    hang();
  }
  if (is(".absent")) {
    return host->error_create(TENON_ERROR_UNAVAILABLE, "no such card in this machine");
  }
  instance* self = calloc(1, sizeof *self);
  snprintf(self->name, sizeof self->name, "%s|%s|%s|%s", values[0], values[1], values[2],
           values[3]);
  const tenon_device_kind kind = is(".software") ? TENON_DEVICE_SOFTWARE : TENON_DEVICE_NPU;
  self->device = (tenon_device){sizeof(tenon_device), kind, TENON_FLOAT32, 1, self->name};
  *result = self;
  return NULL;
}

static const tenon_device* device(void* self, size_t index) {
  return index == 0 ? &((instance*)self)->device : NULL;
}

static tenon_error* claim(void* self, const tenon_node* node) {
  (void)self, (void)node;
  return host->error_create(TENON_ERROR_UNSUPPORTED, "it is only a sample");
}

/* Stands for the calls that a backend which claims nothing never gets. */
static void unreachable_call(void) {
  abort();
}

static tenon_option label = {sizeof label, TENON_OPTION_TEXT, "label", "none", NULL, "Any text"};
static tenon_option lanes = {sizeof lanes, TENON_OPTION_COUNT, "lanes", "1", NULL, "A number"};
static tenon_option turbo = {sizeof turbo, TENON_OPTION_BOOL, "turbo", "false", NULL, "A flag"};
static tenon_option mode = {sizeof mode, TENON_OPTION_CHOICE, "mode", "exact", "exact|rough", ""};
static const tenon_option* const options[] = {&label, &lanes, &turbo, &mode};

static tenon_backend backend = {
    .size = sizeof backend,
    .name = backend_name,
    .option_count = 4,
    .options = options,
    .create = create,
    .destroy = free,
    .device = device,
    .claim = claim,
    .compile = (__typeof__(backend.compile))unreachable_call,
    .destroy_program = free,
    .bind = (__typeof__(backend.bind))unreachable_call,
    .destroy_binding = free,
    .run = (__typeof__(backend.run))unreachable_call,
};
static const tenon_backend* const backends[] = {&backend};
static tenon_plugin plugin = {sizeof plugin, TENON_ABI_VERSION, "1.0", 1, backends};

const tenon_plugin* tenon_plugin_entry(const tenon_host* host_table) {
  host = host_table;
#ifdef SAMPLE_NEEDS_SUPPORT
  plugin.version = sample_support_version();
#endif
  backend.priority = is(".eager") ? 300 : 0;
  if (is(".newer")) {
    plugin.abi_version = TENON_ABI_VERSION + 1;
  }
  if (is(".incomplete")) {
    backend.run = NULL;
  }
  if (is(".bad_default")) {
    lanes.default_value = "many";
  }
  if (is(".wild")) {
    backend.name = (const char*)1;
  }
  if (is(".older")) {
    /* As if built from a shorter header: what lies past each size would be refused if read. */
    backend.size = offsetof(tenon_backend, create_stream);
    backend.destroy_stream = free;
    plugin.size = offsetof(tenon_plugin, decoder_count);
    plugin.decoder_count = 1;
  }
  return is(".null") ? NULL : &plugin;
}
