// From a graph to a package.
#include <algorithm>
#include <chrono>
#include <set>

#include "attributes.hpp"
#include "channel_axes.hpp"
#include "weights.hpp"

namespace tenon::package {
namespace {

using plugin::GraphView;
using plugin::Operand;

/// A value's number in graph.json. It is unique in the model, which names are not.
using Number = int64_t;

std::string utc_now() {
  namespace chrono = std::chrono;
  const auto now = chrono::floor<chrono::seconds>(chrono::system_clock::now());
  const auto midnight = chrono::floor<chrono::days>(now);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss time(now - midnight);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     time.hours().count(), time.minutes().count(), time.seconds().count());
}

/// Empty for a size that is known, or that nobody has named.
std::string_view size_name(const tenon_port& port, int32_t axis) {
  const char* name = port.dim_names[axis];
  return name != nullptr && name != std::string_view("?") ? name : "";
}

json::array shape_json(const tenon_port& port) {
  json::array shape;
  for (int32_t axis = 0; axis < port.rank; ++axis) {
    if (port.dims[axis] != TENON_UNKNOWN) {
      shape.emplace_back(port.dims[axis]);
    } else if (size_name(port, axis).empty()) {
      shape.emplace_back(nullptr);
    } else {
      shape.emplace_back(size_name(port, axis));
    }
  }
  return shape;
}

/// A subgraph's ports take their types from its node.
json::object port_json(Number id, const tenon_port& port, bool typed) {
  json::object record{{"id", id}, {"name", port.name}};
  if (!typed) {
    return record;
  }
  record["type"] = name_of(static_cast<DType>(port.dtype));
  if (port.rank != TENON_UNKNOWN) {
    record["shape"] = shape_json(port);
  }
  if (port.kind == TENON_KIND_SEQUENCE) {
    record["sequence"] = true;
  }
  if (port.optional != 0) {
    record["optional"] = true;
  }
  return record;
}

json::array placeholders_json(const GraphView& graph) {
  json::array names;
  std::set<std::string> seen;
  for (size_t input = 0; input < graph.inputs().size(); ++input) {
    for (int32_t axis = 0; axis < graph.input_port(input).rank; ++axis) {
      const std::string name(size_name(graph.input_port(input), axis));
      if (!name.empty() && seen.insert(name).second) {
        names.emplace_back(name);
      }
    }
  }
  return names;
}

json::object metadata_json(const plugin::Export& model) {
  json::object entries;
  for (const auto& [key, value] : model.metadata()) {
    entries[key] = value;
  }
  return entries;
}

class GraphWriter {
 public:
  explicit GraphWriter(WeightWriter& weights) : weights_(weights) {}

  /// `captures` are the values from outside that a subgraph's last inputs stand for.
  json::object graph_json(const GraphView& graph, std::span<const Number> captures, bool is_model) {
    const size_t own_inputs = graph.inputs().size() - captures.size();
    std::vector<Number> ids(graph.operands().size());
    json::array inputs;
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      Number& id = ids[graph.inputs()[index].index()];
      id = index < own_inputs ? next_id_++ : captures[index - own_inputs];
      if (index < own_inputs) {
        inputs.emplace_back(port_json(id, graph.input_port(index), is_model));
      }
    }
    const std::vector<std::optional<int32_t>> axes = channel_axes(graph);
    for (const Operand operand : graph.operands()) {
      if (operand.is_constant()) {
        ids[operand.index()] = add_weight(operand, axes[operand.index()]);
      }
    }
    json::array nodes;
    for (size_t index = 0; index < graph.nodes().size(); ++index) {
      nodes.emplace_back(node_json(graph.nodes()[index], graph.subgraphs(index), ids));
    }
    json::array outputs;
    for (size_t index = 0; index < graph.outputs().size(); ++index) {
      const Number id = ids[graph.outputs()[index].index()];
      outputs.emplace_back(port_json(id, graph.output_port(index), is_model));
    }
    json::object record;
    record["inputs"] = std::move(inputs);
    record["outputs"] = std::move(outputs);
    record["nodes"] = std::move(nodes);
    return record;
  }

  json::array& weight_records() { return weight_records_; }

 private:
  /// The graphs that share a constant each have an operand for it, but it gets one record.
  Number add_weight(Operand constant, std::optional<int32_t> channel_axis) {
    const json::object stored = weights_.add(constant, channel_axis);
    const auto [entry, is_new] = weight_ids_.try_emplace(document_text(stored), next_id_);
    if (is_new) {
      json::object record;
      record["id"] = next_id_++;
      record.insert(stored.begin(), stored.end());
      weight_records_.emplace_back(std::move(record));
    }
    return entry->second;
  }

  json::object node_json(plugin::Node node, const std::vector<GraphView>& subgraphs,
                         std::vector<Number>& ids) {
    const size_t capture_count = subgraphs.empty() ? 0 : subgraphs.front().capture_count();
    json::array inputs;
    std::vector<Number> captures;
    for (size_t index = 0; index < node.input_count(); ++index) {
      const Operand input = node.input(index);
      if (index + capture_count >= node.input_count()) {
        captures.push_back(ids[input.index()]);
      } else {
        inputs.push_back(input ? json::value(ids[input.index()]) : json::value());
      }
    }
    json::object attributes;
    for (const auto* attribute : std::span(node.raw()->attributes, node.raw()->attribute_count)) {
      attributes[attribute->name] = attribute_json(*attribute);
    }
    for (const GraphView& subgraph : subgraphs) {
      attributes[subgraph.attribute()].emplace_object()[kGraphAttribute] =
          graph_json(subgraph, captures, false);
    }
    json::array outputs;
    for (size_t index = 0; index < node.output_count(); ++index) {
      const Operand output = node.output(index);
      ids[output.index()] = next_id_++;
      outputs.emplace_back(json::object{{"id", ids[output.index()]}, {"name", output.name()}});
    }

    json::object record;
    if (!node.domain().empty()) {
      record["domain"] = node.domain();
    }
    record["op"] = node.op();
    record["name"] = node.name();
    record["inputs"] = std::move(inputs);
    record["outputs"] = std::move(outputs);
    record["attributes"] = std::move(attributes);
    return record;
  }

  WeightWriter& weights_;
  Number next_id_ = 0;
  json::array weight_records_;
  /// By their records.
  std::map<std::string, Number> weight_ids_;
};

}  // namespace

void write_package(const plugin::Export& model) {
  PackageFolder folder(model.path());
  WeightWriter weights(model, folder.weights());
  GraphWriter writer(weights);
  json::object graph = writer.graph_json(model.graph(), {}, true);

  json::object document{{"format", kFormatName},
                        {"version", kFormatVersion},
                        {"written_by", TENON_PACKAGE_WRITER},
                        {"converted_at", utc_now()},
                        {"opset", TENON_OPSET}};
  document["metadata"] = metadata_json(model);
  document["inputs"] = std::move(graph["inputs"]);
  document["outputs"] = std::move(graph["outputs"]);
  document["placeholders"] = placeholders_json(model.graph());
  document["nodes"] = std::move(graph["nodes"]);
  document["weights"] = std::move(writer.weight_records());
  folder.commit([&](const std::string& weights_name) {
    document["weights_file"] = weights.file_json(weights_name);
    return document_text(document);
  });
  weights.warn_of_refusals();
}

}  // namespace tenon::package
