#include "core/model/save.hpp"

#include <deque>
#include <list>

#include "core/graph/inference.hpp"
#include "core/model/port.hpp"
#include "core/plan/partition_view.hpp"
#include "core/runtime/configured_limits.hpp"
#include "core/runtime/registry.hpp"
#include "core/runtime/runtime.hpp"
#include "sdk/support/location.hpp"
#include "tenon/plugin/export.h"

namespace tenon {
namespace {

/// What an operator adds for backends, such as a kernel's source, is no part of the model.
void drop_own_attributes(Graph& graph) {
  for (Node& node : graph.nodes()) {
    Attributes kept;
    for (const Attribute& attribute : node.attributes) {
      if (!attribute.name.starts_with("tenon.")) {
        kept.set(attribute.name, attribute.value);
      }
    }
    node.attributes = std::move(kept);
    for (const Body& body : node.bodies) {
      drop_own_attributes(*body.graph);
    }
  }
}

PartitionView whole_partition(const Graph& graph) {
  std::vector<const Node*> nodes;
  nodes.reserve(graph.nodes().size());
  for (const Node& node : graph.nodes()) {
    nodes.push_back(&node);
  }
  std::vector<const Value*> outputs;
  outputs.reserve(graph.outputs().size());
  for (const Output& output : graph.outputs()) {
    outputs.push_back(output.value);
  }
  return {std::move(nodes), {graph.inputs().begin(), graph.inputs().end()}, std::move(outputs)};
}

/// Owns all that its tenon_graph_view points to.
class WholeGraphView {
 public:
  explicit WholeGraphView(const Graph& graph) : partition_(whole_partition(graph)) {
    for (const Value* input : graph.inputs()) {
      ports_.push_back(&port_records_.emplace_back(input->name, input->type).raw());
    }
    for (const Output& output : graph.outputs()) {
      ports_.push_back(&port_records_.emplace_back(output.name, output.value->type).raw());
    }
    for (size_t index = 0; index < partition_.nodes().size(); ++index) {
      const Node& node = *partition_.nodes()[index];
      for (const Body& body : node.bodies) {
        tenon_graph_view& subgraph = bodies_.emplace_back(*body.graph).raw_;
        subgraph.node = index;
        subgraph.attribute = body.name.c_str();
        subgraph.capture_count = node.capture_count;
        subgraphs_.push_back(&subgraph);
      }
    }
    raw_ = {
        .size = sizeof(tenon_graph_view),
        .partition = &partition_.raw(),
        .input_ports = ports_.data(),
        .output_ports = ports_.data() + graph.inputs().size(),
        .subgraph_count = subgraphs_.size(),
        .subgraphs = subgraphs_.data(),
    };
  }

  const tenon_graph_view& raw() const { return raw_; }

 private:
  PartitionView partition_;
  std::deque<PortRecord> port_records_;
  std::vector<const tenon_port*> ports_;
  std::list<WholeGraphView> bodies_;
  std::vector<const tenon_graph_view*> subgraphs_;
  tenon_graph_view raw_{};
};

}  // namespace

void save_model(Runtime& runtime, const ImportRequest& model, const Config& config,
                const SaveRequest& request) {
  if (*request.path == '\0') {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the path to write to is empty");
  }
  if (!scheme_of(request.path).empty()) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "a model can be written to a path, but not to a URL");
  }
  const auto [format, offer] = runtime.registry().format(request.format);
  if (format.export_graph == nullptr) {
    fail(TENON_ERROR_UNSUPPORTED, "the format '{}' can only be read", offer.name);
  }
  const tenon_decoder* encoder =
      request.encoding != nullptr ? &runtime.registry().decoder(request.encoding) : nullptr;
  if (encoder != nullptr && encoder->encode == nullptr) {
    fail(TENON_ERROR_UNSUPPORTED, "the decoder '{}' cannot encode", request.encoding);
  }

  Metadata metadata;
  const Limits limits = configured_limits(runtime, config);
  const LimitScope scope(limits);
  std::unique_ptr<Graph> graph;
  import_graph(runtime, model, config, metadata, [&](std::unique_ptr<Graph> imported) {
    graph = std::move(imported);
    infer_graph(*graph, runtime.operators(), Folding::kOff);
  });
  drop_own_attributes(*graph);
  const WholeGraphView view(*graph);
  const OptionValues values(offer, config);
  std::vector<const char*> metadata_keys;
  std::vector<const char*> metadata_values;
  for (const auto& [key, value] : metadata) {
    metadata_keys.push_back(key.c_str());
    metadata_values.push_back(value.c_str());
  }
  const tenon_export_args args{
      .size = sizeof(tenon_export_args),
      .path = request.path,
      .graph = &view.raw(),
      .encoder = encoder,
      .values = values.data(),
      .metadata_count = metadata.size(),
      .metadata_keys = metadata_keys.data(),
      .metadata_values = metadata_values.data(),
  };
  check(format.export_graph(runtime.context(), &args));
}

}  // namespace tenon
