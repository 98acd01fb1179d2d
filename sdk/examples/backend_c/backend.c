/* A backend in plain C, straight on the ABI. It takes three elementwise operators, and runs a whole
 * partition of them in one pass over memory, with no tensor in between. */
#include <stdlib.h>
#include <string.h>

#include "tenon/plugin.h"

static const tenon_host* host;

typedef float (*function)(float);

static float relu(float x) {
  return x < 0 ? 0 : x;
}

static float negate(float x) {
  return -x;
}

static float absolute(float x) {
  return x <= 0 ? 0 - x : x;
}

static function function_of(const tenon_node* node) {
  static const struct {
    const char* op;
    function compute;
  } table[] = {{"Relu", relu}, {"Neg", negate}, {"Abs", absolute}};
  for (size_t index = 0; index < sizeof table / sizeof *table; ++index) {
    if (node->domain[0] == '\0' && strcmp(node->op, table[index].op) == 0) {
      return table[index].compute;
    }
  }
  return NULL;
}

/* It keeps no state, so the instance and the binding need no memory of their own. */
static tenon_error* TENON_CALL create(tenon_context* context, const char* const* values,
                                      void** instance) {
  (void)values;
  *instance = context;
  return NULL;
}

static void TENON_CALL nothing_to_destroy(void* object) {
  (void)object;
}

static const tenon_device* TENON_CALL device(void* instance, size_t index) {
  static const tenon_device only = {sizeof only, TENON_DEVICE_CPU, TENON_FLOAT32, 1, "host"};
  (void)instance;
  return index == 0 ? &only : NULL;
}

static tenon_error* TENON_CALL claim(void* instance, const tenon_node* node) {
  (void)instance;
  if (!function_of(node)) {
    return host->error_create(TENON_ERROR_UNSUPPORTED, "it has only Relu, Neg and Abs");
  }
  if (node->inputs[0]->dtype != TENON_FLOAT32 || node->inputs[0]->constant) {
    return host->error_create(TENON_ERROR_UNSUPPORTED, "it takes float32, and no constants");
  }
  return NULL;
}

/* How one output of the partition follows from one of its inputs. */
typedef struct chain {
  size_t input;
  size_t length;
  function* functions; /* the last to apply comes first */
} chain;

typedef struct program {
  size_t chain_count;
  chain chains[];
} program;

static void TENON_CALL destroy_program(void* object) {
  program* compiled = object;
  for (size_t index = 0; index < compiled->chain_count; ++index) {
    free(compiled->chains[index].functions);
  }
  free(compiled);
}

static void trace_back(const tenon_partition* partition, const tenon_operand* operand, chain* to) {
  for (size_t index = partition->node_count; index-- > 0;) {
    const tenon_node* node = partition->nodes[index];
    if (node->outputs[0] == operand) {
      to->functions[to->length++] = function_of(node);
      operand = node->inputs[0];
    }
  }
  while (partition->inputs[to->input] != operand) {
    ++to->input;
  }
}

static tenon_error* TENON_CALL compile(void* instance, const tenon_partition* partition,
                                       void** result) {
  (void)instance;
  program* compiled = calloc(1, sizeof(program) + partition->output_count * sizeof(chain));
  while (compiled && compiled->chain_count < partition->output_count) {
    const tenon_operand* output = partition->outputs[compiled->chain_count];
    chain* next = &compiled->chains[compiled->chain_count++];
    next->functions = calloc(partition->node_count, sizeof(function));
    if (next->functions) {
      trace_back(partition, output, next);
    } else {
      destroy_program(compiled);
      compiled = NULL;
    }
  }
  *result = compiled;
  return compiled ? NULL : host->error_create(TENON_ERROR_OUT_OF_MEMORY, "out of memory");
}

static tenon_error* TENON_CALL bind(void* compiled, void* stream, const tenon_tensor* operands,
                                    uint64_t* scratch_bytes, void** binding) {
  (void)stream;
  (void)operands;
  *scratch_bytes = 0;
  *binding = compiled;
  return NULL;
}

static void run_chain(const chain* steps, const tenon_tensor* from, const tenon_tensor* to) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < to->rank; ++axis) {
    count *= to->dims[axis];
  }
  for (int64_t index = 0; index < count; ++index) {
    float value = ((const float*)from->data)[index];
    for (size_t step = steps->length; step-- > 0;) {
      value = steps->functions[step](value);
    }
    ((float*)to->data)[index] = value;
  }
}

static tenon_error* TENON_CALL run(void* binding, const tenon_run_args* args, tenon_fence* done) {
  const program* compiled = binding;
  for (size_t index = 0; index < compiled->chain_count; ++index) {
    const chain* steps = &compiled->chains[index];
    run_chain(steps, &args->inputs[steps->input], &args->outputs[index]);
  }
  *done = 0;
  return NULL;
}

const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host_table) {
  static const tenon_backend backend = {
      .size = sizeof(tenon_backend),
      .name = "plain_c",
      .create = create,
      .destroy = nothing_to_destroy,
      .device = device,
      .claim = claim,
      .compile = compile,
      .destroy_program = destroy_program,
      .bind = bind,
      .destroy_binding = nothing_to_destroy,
      .run = run,
  };
  static const tenon_backend* const backends[] = {&backend};
  static const tenon_plugin plugin = {
      .size = sizeof(tenon_plugin),
      .abi_version = TENON_ABI_VERSION,
      .version = "1.0",
      .backend_count = 1,
      .backends = backends,
  };
  host = host_table;
  return &plugin;
}
