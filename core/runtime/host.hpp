// The table through which plugins reach the core.
#pragma once

#include "tenon/plugin.h"

namespace tenon {

const tenon_host& host_table();

// Each part of the core fills in the calls on its own handles.
void add_import_calls(tenon_host& host);    // source_*, graph_*
void add_plan_calls(tenon_host& host);      // constant_*, run_*, partition_*
void add_operator_calls(tenon_host& host);  // inference_*

}  // namespace tenon
