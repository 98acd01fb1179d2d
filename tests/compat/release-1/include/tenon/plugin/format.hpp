// What a model format builds its graph with. plugin.h says what each call promises.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tenon/plugin/options.hpp"

namespace tenon::plugin {

class GraphBuilder {
 public:
  explicit GraphBuilder(tenon_graph* raw) : raw_(raw) {}

  tenon_id add_input(const tenon_port& port) const {
    tenon_id id = TENON_OMITTED;
    check(host->graph_add_input(raw_, &port, &id));
    return id;
  }

  /// With an encoding, `bytes` lie in the source and are read later. Without, they are copied now.
  tenon_id add_constant(const std::string& name, DType dtype, std::span<const int64_t> dims,
                        std::span<const std::byte> bytes, const char* encoding = nullptr) const {
    const tenon_stored stored{sizeof(tenon_stored), encoding, bytes.data(), bytes.size(), 0};
    tenon_id id = TENON_OMITTED;
    check(host->graph_add_constant(raw_, name.c_str(), static_cast<tenon_dtype>(dtype),
                                   static_cast<int32_t>(dims.size()), dims.data(), &stored, &id));
    return id;
  }

  std::vector<tenon_id> add_node(const tenon_node_spec& node) const {
    std::vector<tenon_id> outputs(node.output_count);
    check(host->graph_add_node(raw_, &node, outputs.data()));
    return outputs;
  }

  void add_output(const std::string& name, tenon_id id) const {
    check(host->graph_add_output(raw_, name.c_str(), id));
  }

  GraphBuilder create_subgraph() const {
    tenon_graph* subgraph = nullptr;
    check(host->graph_create_subgraph(raw_, &subgraph));
    return GraphBuilder(subgraph);
  }

  void set_metadata(const std::string& key, const std::string& value) const {
    check(host->graph_set_metadata(raw_, key.c_str(), value.c_str()));
  }

  tenon_graph* raw() const { return raw_; }

 private:
  tenon_graph* raw_;
};

/// One file to import, and the graph to build from it.
class Import {
 public:
  Import(tenon_context* context, const tenon_import_args& args, Settings settings)
      : context_(context), args_(args), settings_(settings) {}

  Context context() const { return context_; }
  const Settings& settings() const { return settings_; }
  std::string name() const { return args_.name; }
  std::string file_name() const { return args_.file_name; }
  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(args_.bytes), args_.byte_count};
  }
  /// TENON_KIND_NONE for a model; otherwise the kind of the one value that the file holds.
  tenon_kind value_kind() const { return args_.value_kind; }
  bool value_optional() const { return args_.value_optional != 0; }
  GraphBuilder graph() const { return GraphBuilder(args_.graph); }
  /// The user's limits; see tenon_import_args.
  uint64_t max_nesting() const { return args_.max_nesting; }
  uint64_t max_inflated_bytes() const { return args_.max_inflated_bytes; }
  uint64_t max_memory_bytes() const { return args_.max_memory_bytes; }

  /// Maps a file named relative to the model; see tenon_file_request.
  std::span<const std::byte> map(const std::string& path, uint64_t byte_count = 0,
                                 const std::string& version = {}) const {
    const tenon_file_request file{sizeof(tenon_file_request), path.c_str(), byte_count,
                                  version.empty() ? nullptr : version.c_str()};
    const void* mapped = nullptr;
    uint64_t count = 0;
    check(host->source_map(args_.source, &file, &mapped, &count));
    return {static_cast<const std::byte*>(mapped), count};
  }

 private:
  Context context_;
  const tenon_import_args& args_;
  Settings settings_;
};

}  // namespace tenon::plugin
