/* The ABI's layout on 64-bit machines, in C99. A field may be added at the end of a struct that
 * begins with `size`; if any line here has to change, plugins and applications break. */
#include "tenon/files.h"
#include "tenon/plugin.h"
#include "tenon/plugin/export.h"
#include "tenon/plugin/source.h"
#include "tenon/tenon.h"

#define AT(type, field, offset) \
  typedef char type##_##field##_is_in_place[offsetof(type, field) == (offset) ? 1 : -1]

typedef char tenon_tensor_never_grows[sizeof(tenon_tensor) == 40 ? 1 : -1];
typedef char tenon_blob_never_grows[sizeof(tenon_blob) == 32 ? 1 : -1];

AT(tenon_tensor, dtype, 0);
AT(tenon_tensor, rank, 4);
AT(tenon_tensor, dims, 8);
AT(tenon_tensor, data, 16);
AT(tenon_tensor, buffer, 24);
AT(tenon_tensor, offset, 32);

AT(tenon_port, size, 0);
AT(tenon_port, kind, 4);
AT(tenon_port, optional, 8);
AT(tenon_port, dtype, 12);
AT(tenon_port, name, 16);
AT(tenon_port, rank, 24);
AT(tenon_port, dims, 32);
AT(tenon_port, dim_names, 40);

AT(tenon_placement, size, 0);
AT(tenon_placement, node, 8);
AT(tenon_placement, op, 16);
AT(tenon_placement, backend, 24);
AT(tenon_placement, reason, 32);

AT(tenon_timing, size, 0);
AT(tenon_timing, node, 8);
AT(tenon_timing, op, 16);
AT(tenon_timing, backend, 24);
AT(tenon_timing, kernel, 32);
AT(tenon_timing, start_ns, 40);
AT(tenon_timing, duration_ns, 48);
AT(tenon_timing, flops, 56);

AT(tenon_counters, size, 0);
AT(tenon_counters, binds, 8);
AT(tenon_counters, allocations, 16);
AT(tenon_counters, transfers, 24);
AT(tenon_counters, reserved_bytes, 32);

AT(tenon_option, size, 0);
AT(tenon_option, type, 4);
AT(tenon_option, key, 8);
AT(tenon_option, default_value, 16);
AT(tenon_option, choices, 24);
AT(tenon_option, help, 32);

AT(tenon_attribute, size, 0);
AT(tenon_attribute, type, 4);
AT(tenon_attribute, name, 8);
AT(tenon_attribute, data, 16);
AT(tenon_attribute, count, 24);

AT(tenon_operand, size, 0);
AT(tenon_operand, index, 4);
AT(tenon_operand, name, 8);
AT(tenon_operand, dtype, 16);
AT(tenon_operand, rank, 20);
AT(tenon_operand, dims, 24);
AT(tenon_operand, typical_dims, 32);
AT(tenon_operand, constant, 40);

AT(tenon_node, size, 0);
AT(tenon_node, flags, 4);
AT(tenon_node, name, 8);
AT(tenon_node, domain, 16);
AT(tenon_node, op, 24);
AT(tenon_node, input_count, 32);
AT(tenon_node, inputs, 40);
AT(tenon_node, output_count, 48);
AT(tenon_node, outputs, 56);
AT(tenon_node, attribute_count, 64);
AT(tenon_node, attributes, 72);
AT(tenon_node, shape_operands, 80);

AT(tenon_partition, size, 0);
AT(tenon_partition, node_count, 8);
AT(tenon_partition, nodes, 16);
AT(tenon_partition, operand_count, 24);
AT(tenon_partition, operands, 32);
AT(tenon_partition, input_count, 40);
AT(tenon_partition, inputs, 48);
AT(tenon_partition, output_count, 56);
AT(tenon_partition, outputs, 64);

AT(tenon_stored, size, 0);
AT(tenon_stored, encoding, 8);
AT(tenon_stored, bytes, 16);
AT(tenon_stored, byte_count, 24);
AT(tenon_stored, transposed, 32);

AT(tenon_device, size, 0);
AT(tenon_device, kind, 4);
AT(tenon_device, precision, 8);
AT(tenon_device, selected, 12);
AT(tenon_device, name, 16);

AT(tenon_run_args, size, 0);
AT(tenon_run_args, profiling, 4);
AT(tenon_run_args, run, 8);
AT(tenon_run_args, inputs, 16);
AT(tenon_run_args, outputs, 24);
AT(tenon_run_args, scratch, 32);

AT(tenon_device_memory, size, 0);
AT(tenon_device_memory, allocate, 8);
AT(tenon_device_memory, release, 16);
AT(tenon_device_memory, upload, 24);
AT(tenon_device_memory, download, 32);

AT(tenon_interop, size, 0);
AT(tenon_interop, flush, 8);
AT(tenon_interop, copy, 16);
AT(tenon_interop, allocate_staging, 24);
AT(tenon_interop, import_buffer, 32);
AT(tenon_interop, export_buffer, 40);
AT(tenon_interop, synchronise, 48);

AT(tenon_backend, size, 0);
AT(tenon_backend, priority, 4);
AT(tenon_backend, name, 8);
AT(tenon_backend, option_count, 16);
AT(tenon_backend, options, 24);
AT(tenon_backend, memory, 32);
AT(tenon_backend, create, 40);
AT(tenon_backend, destroy, 48);
AT(tenon_backend, device, 56);
AT(tenon_backend, claim, 64);
AT(tenon_backend, compile, 72);
AT(tenon_backend, destroy_program, 80);
AT(tenon_backend, bind, 88);
AT(tenon_backend, destroy_binding, 96);
AT(tenon_backend, run, 104);
AT(tenon_backend, create_stream, 112);
AT(tenon_backend, destroy_stream, 120);
AT(tenon_backend, wait, 128);
AT(tenon_backend, flags, 136);
AT(tenon_backend, claim_group, 144);
AT(tenon_backend, interop, 152);
AT(tenon_backend, adopt, 160);
AT(tenon_backend, self_test, 168);
AT(tenon_backend, identity, 176);
AT(tenon_backend, trim, 184);

AT(tenon_attribute_spec, size, 0);
AT(tenon_attribute_spec, required, 4);
AT(tenon_attribute_spec, attribute, 8);

AT(tenon_operator, size, 0);
AT(tenon_operator, shape_operands, 4);
AT(tenon_operator, domain, 8);
AT(tenon_operator, name, 16);
AT(tenon_operator, min_inputs, 24);
AT(tenon_operator, max_inputs, 32);
AT(tenon_operator, output_count, 40);
AT(tenon_operator, attribute_count, 48);
AT(tenon_operator, attributes, 56);
AT(tenon_operator, infer_types, 64);
AT(tenon_operator, infer_shapes, 72);
AT(tenon_operator, run, 80);
AT(tenon_operator, backend, 88);

AT(tenon_decoder, size, 0);
AT(tenon_decoder, name, 8);
AT(tenon_decoder, decode, 16);
AT(tenon_decoder, encode, 24);

AT(tenon_node_spec, size, 0);
AT(tenon_node_spec, name, 8);
AT(tenon_node_spec, domain, 16);
AT(tenon_node_spec, op, 24);
AT(tenon_node_spec, input_count, 32);
AT(tenon_node_spec, inputs, 40);
AT(tenon_node_spec, output_count, 48);
AT(tenon_node_spec, output_names, 56);
AT(tenon_node_spec, attribute_count, 64);
AT(tenon_node_spec, attributes, 72);

AT(tenon_import_args, size, 0);
AT(tenon_import_args, value_kind, 4);
AT(tenon_import_args, value_optional, 8);
AT(tenon_import_args, name, 16);
AT(tenon_import_args, bytes, 24);
AT(tenon_import_args, byte_count, 32);
AT(tenon_import_args, source, 40);
AT(tenon_import_args, graph, 48);
AT(tenon_import_args, file_name, 56);
AT(tenon_import_args, values, 64);
AT(tenon_import_args, max_nesting, 72);
AT(tenon_import_args, max_inflated_bytes, 80);
AT(tenon_import_args, max_memory_bytes, 88);

AT(tenon_file_request, size, 0);
AT(tenon_file_request, path, 8);
AT(tenon_file_request, byte_count, 16);
AT(tenon_file_request, version, 24);

AT(tenon_format, size, 0);
AT(tenon_format, name, 8);
AT(tenon_format, extensions, 16);
AT(tenon_format, recognise, 24);
AT(tenon_format, import_graph, 32);
AT(tenon_format, index_files, 40);
AT(tenon_format, option_count, 48);
AT(tenon_format, options, 56);
AT(tenon_format, export_graph, 64);

AT(tenon_graph_view, size, 0);
AT(tenon_graph_view, partition, 8);
AT(tenon_graph_view, input_ports, 16);
AT(tenon_graph_view, output_ports, 24);
AT(tenon_graph_view, subgraph_count, 32);
AT(tenon_graph_view, subgraphs, 40);
AT(tenon_graph_view, node, 48);
AT(tenon_graph_view, attribute, 56);
AT(tenon_graph_view, capture_count, 64);

AT(tenon_export_args, size, 0);
AT(tenon_export_args, path, 8);
AT(tenon_export_args, graph, 16);
AT(tenon_export_args, encoder, 24);
AT(tenon_export_args, values, 32);
AT(tenon_export_args, metadata_count, 40);
AT(tenon_export_args, metadata_keys, 48);
AT(tenon_export_args, metadata_values, 56);

AT(tenon_source_setup, size, 0);
AT(tenon_source_setup, context, 8);
AT(tenon_source_setup, values, 16);
AT(tenon_source_setup, cache_folder, 24);
AT(tenon_source_setup, lone_file, 32);

AT(tenon_fetch_args, size, 0);
AT(tenon_fetch_args, optional, 4);
AT(tenon_fetch_args, url, 8);
AT(tenon_fetch_args, address, 16);
AT(tenon_fetch_args, byte_count, 24);
AT(tenon_fetch_args, version, 32);
AT(tenon_fetch_args, progress, 40);
AT(tenon_fetch_args, progress_user, 48);

AT(tenon_url_source, size, 0);
AT(tenon_url_source, name, 8);
AT(tenon_url_source, schemes, 16);
AT(tenon_url_source, option_count, 24);
AT(tenon_url_source, options, 32);
AT(tenon_url_source, open, 40);
AT(tenon_url_source, fetch, 48);
AT(tenon_url_source, close, 56);
AT(tenon_url_source, keep, 64);
AT(tenon_url_source, retry, 72);
AT(tenon_url_source, list, 80);
AT(tenon_url_source, clear, 88);

AT(tenon_blob, data, 0);
AT(tenon_blob, byte_count, 8);
AT(tenon_blob, release, 16);
AT(tenon_blob, owner, 24);

AT(tenon_cache_entry, size, 0);
AT(tenon_cache_entry, url, 8);
AT(tenon_cache_entry, byte_count, 16);
AT(tenon_cache_entry, saved_at, 24);
AT(tenon_cache_entry, used_at, 32);

AT(tenon_host, size, 0);
AT(tenon_host, abi_version, 4);
AT(tenon_host, error_create, 8);
AT(tenon_host, error_code, 16);
AT(tenon_host, error_message, 24);
AT(tenon_host, error_destroy, 32);
AT(tenon_host, log, 40);
AT(tenon_host, allocate, 48);
AT(tenon_host, release, 56);
AT(tenon_host, cache_load, 64);
AT(tenon_host, cache_store, 72);
AT(tenon_host, constant_stored, 80);
AT(tenon_host, constant_open, 88);
AT(tenon_host, constant_close, 96);
AT(tenon_host, run_cancelled, 104);
AT(tenon_host, run_record, 112);
AT(tenon_host, run_allocate_output, 120);
AT(tenon_host, source_map, 128);
AT(tenon_host, graph_add_input, 136);
AT(tenon_host, graph_add_constant, 144);
AT(tenon_host, graph_add_node, 152);
AT(tenon_host, graph_add_output, 160);
AT(tenon_host, graph_create_subgraph, 168);
AT(tenon_host, graph_set_metadata, 176);
AT(tenon_host, partition_fingerprint, 184);
AT(tenon_host, inference_set_shape, 192);

AT(tenon_plugin, size, 0);
AT(tenon_plugin, abi_version, 4);
AT(tenon_plugin, version, 8);
AT(tenon_plugin, backend_count, 16);
AT(tenon_plugin, backends, 24);
AT(tenon_plugin, decoder_count, 32);
AT(tenon_plugin, decoders, 40);
AT(tenon_plugin, format_count, 48);
AT(tenon_plugin, formats, 56);
AT(tenon_plugin, operator_count, 64);
AT(tenon_plugin, operators, 72);
AT(tenon_plugin, source_count, 80);
AT(tenon_plugin, sources, 88);
