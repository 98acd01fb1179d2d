// What a format writes a model from. export.h says what each field promises.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tenon/plugin/export.h"
#include "tenon/plugin/graph.hpp"
#include "tenon/plugin/options.hpp"

namespace tenon::plugin {

class GraphView : public Partition {
 public:
  explicit GraphView(const tenon_graph_view* raw) : Partition(raw->partition), raw_(raw) {}

  const tenon_port& input_port(size_t index) const { return *raw_->input_ports[index]; }
  const tenon_port& output_port(size_t index) const { return *raw_->output_ports[index]; }

  /// Those of nodes()[node].
  std::vector<GraphView> subgraphs(size_t node) const {
    std::vector<GraphView> found;
    for (const tenon_graph_view* subgraph : std::span(raw_->subgraphs, raw_->subgraph_count)) {
      if (subgraph->node == node) {
        found.emplace_back(subgraph);
      }
    }
    return found;
  }
  // Of a subgraph.
  const char* attribute() const { return raw_->attribute; }
  size_t capture_count() const { return raw_->capture_count; }

 private:
  const tenon_graph_view* raw_;
};

/// One model to write.
class Export {
 public:
  Export(tenon_context* context, const tenon_export_args& args, Settings settings)
      : context_(context), args_(args), settings_(settings) {}

  Context context() const { return context_; }
  const Settings& settings() const { return settings_; }
  std::string path() const { return args_.path; }
  GraphView graph() const { return GraphView(args_.graph); }
  std::map<std::string, std::string> metadata() const {
    std::map<std::string, std::string> entries;
    for (size_t index = 0; index < args_.metadata_count; ++index) {
      entries.emplace(args_.metadata_keys[index], args_.metadata_values[index]);
    }
    return entries;
  }

  /// Empty when every weight is to stay exact.
  std::string encoding() const { return args_.encoder != nullptr ? args_.encoder->name : ""; }
  /// Throws TENON_ERROR_UNSUPPORTED for a tensor that the encoding cannot hold.
  std::vector<std::byte> encode(const TensorView& tensor, int32_t channel_axis) const {
    uint64_t count = 0;
    check(args_.encoder->encode(&tensor.raw(), channel_axis, nullptr, &count));
    std::vector<std::byte> bytes(count);
    if (count > 0) {
      check(args_.encoder->encode(&tensor.raw(), channel_axis, bytes.data(), &count));
    }
    bytes.resize(count);
    return bytes;
  }

 private:
  Context context_;
  const tenon_export_args& args_;
  Settings settings_;
};

}  // namespace tenon::plugin
