/* The part of the plugin ABI for formats that write models. export.hpp wraps it. */
#ifndef TENON_PLUGIN_EXPORT_H
#define TENON_PLUGIN_EXPORT_H

#include "tenon/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A whole graph as it was imported: checked, without dead nodes, and neither folded nor rewritten.
 * Unlike a backend's partition, it may hold control flow, sequences and shape arithmetic. */
typedef struct tenon_graph_view {
  uint32_t size;
  /* Its inputs are all of the graph's. An output may be an input or a constant, or come twice. */
  const tenon_partition* partition;
  const tenon_port* const* input_ports; /* one for each of the partition's inputs */
  const tenon_port* const* output_ports;
  size_t subgraph_count;
  const struct tenon_graph_view* const* subgraphs; /* in the order of their nodes */

  /* Of a subgraph: its node in the outer partition, and the attribute that it is. */
  size_t node;
  const char* attribute;
  /* Its last inputs stand for values from outside: they are the last inputs of the node too. */
  size_t capture_count;
} tenon_graph_view;

struct tenon_export_args {
  uint32_t size;
  const char* path;
  const tenon_graph_view* graph; /* its constants can be opened during the call */
  const tenon_decoder* encoder;  /* for the weights that it suits; NULL keeps them all exact */
  const char* const* values;     /* one checked value per option */
  size_t metadata_count;
  const char* const* metadata_keys;
  const char* const* metadata_values;
};

#ifdef __cplusplus
}
#endif

#endif
