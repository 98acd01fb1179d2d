#include "core/import/application_graph.hpp"

#include <algorithm>

#include "core/graph/inference.hpp"
#include "core/runtime/configured_limits.hpp"
#include "core/runtime/from_abi.hpp"
#include "core/runtime/runtime.hpp"

namespace tenon {
namespace {

void check_attribute_record(const tenon_attribute* attribute) {
  require(attribute != nullptr && attribute->name != nullptr, "an attribute has no name");
  const tenon_attribute_type type = attribute->type;
  const bool is_list = type >= TENON_ATTRIBUTE_INTS && type <= TENON_ATTRIBUTE_STRINGS;
  require(type != TENON_ATTRIBUTE_GRAPH, "attribute '{}' is a subgraph", attribute->name);
  require(attribute->count > 0 ? attribute->data != nullptr : is_list,
          "attribute '{}' has no value", attribute->name);
}

/// By id, the values that the outputs depend on.
std::vector<bool> needed_values(const Graph& graph) {
  std::vector<bool> needed(graph.values().size());
  std::vector<const Value*> pending;
  for (const Output& output : graph.outputs()) {
    pending.push_back(output.value);
  }
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr || needed[value->id]) {
      continue;
    }
    needed[value->id] = true;
    if (const Node* node = value->producer) {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      pending.push_back(node->output());
    }
  }
  return needed;
}

}  // namespace

ApplicationGraph::ApplicationGraph(Runtime& runtime)
    : limits_(configured_limits(runtime, runtime.config())),
      state_{runtime, no_source_},
      draft_(state_, nullptr),
      graph_(draft_.graph()) {}

Value& ApplicationGraph::value(tenon_id id) const {
  require(id != TENON_OMITTED && id < state_.definitions.size(), "there is no value {}", id);
  return *state_.definitions[id].value;
}

tenon_id ApplicationGraph::add_input(const tenon_port& port) {
  const LimitScope scope(limits_);
  const std::string name = text_or_empty(port.name);
  require(!name.empty(), "an input has no name");
  require(!input_names_.contains(name), "there is already an input '{}'", name);
  require(port.kind == TENON_KIND_TENSOR || port.kind == TENON_KIND_SEQUENCE,
          "input '{}' is neither a tensor nor a sequence", name);
  require(port.rank >= TENON_UNKNOWN && (port.rank <= 0 || port.dims != nullptr),
          "input '{}' has rank {} but no sizes", name, port.rank);
  const Ints dims = dims_from(std::max(port.rank, 0), port.dims);
  require(std::all_of(dims.begin(), dims.end(), [](int64_t size) { return size >= TENON_UNKNOWN; }),
          "shape {} has a negative size", to_string(dims));
  const tenon_id id = draft_.add_input(port);
  input_names_.insert(name);
  return id;
}

tenon_id ApplicationGraph::add_constant(const char* name, const tenon_tensor& elements) {
  const LimitScope scope(limits_);
  require(elements.rank <= 0 || elements.dims != nullptr, "a constant has no sizes");
  const DType dtype = known_dtype(elements.dtype);
  Ints dims = dims_from(elements.rank, elements.dims);
  const size_t bytes = byte_count(dtype, checked_element_count(dims));
  require(elements.data != nullptr || bytes == 0, "a constant's elements are not on the host");
  const std::string label =
      text_or_empty(name).empty() ? fmt::format("constant_{}", state_.definitions.size()) : name;
  return draft_.add_constant(label.c_str(), dtype, std::move(dims),
                             {sizeof(tenon_stored), nullptr, elements.data, bytes});
}

void ApplicationGraph::add_node(tenon_node_spec spec, tenon_id* outputs) {
  const LimitScope scope(limits_);
  require(spec.op != nullptr, "a node has no operator");
  require((spec.inputs != nullptr || spec.input_count == 0) &&
              (spec.attributes != nullptr || spec.attribute_count == 0),
          "a {} node counts inputs or attributes that it does not list", spec.op);
  std::for_each_n(spec.attributes, spec.attribute_count, check_attribute_record);

  const size_t value_count = state_.definitions.size();
  const size_t node_count = graph_.nodes().size();
  const std::string name =
      text_or_empty(spec.name).empty() ? fmt::format("{}_{}", spec.op, value_count) : spec.name;
  const std::vector<const char*> unnamed(spec.output_count);
  spec.name = name.c_str();
  spec.output_names = spec.output_names != nullptr ? spec.output_names : unnamed.data();
  try {
    draft_.add_node(spec, outputs);
    if (!state_.unknown_operators.empty()) {
      fail(TENON_ERROR_UNSUPPORTED, "unsupported operator: {}",
           state_.unknown_operators.begin()->first);
    }
    infer_node(graph_.nodes().back(), state_.runtime.operators(), Folding::kOn);
  } catch (...) {
    if (graph_.nodes().size() > node_count) {
      graph_.erase(graph_.nodes().back());
    }
    state_.definitions.resize(value_count);
    state_.node_count = node_count;
    state_.unknown_operators.clear();
    throw;
  }
}

void ApplicationGraph::set_outputs(std::vector<Output> outputs) {
  std::set<std::string> names;
  for (const Output& output : outputs) {
    require(!output.name.empty(), "an output has no name");
    require(names.insert(output.name).second, "there are two outputs '{}'", output.name);
  }
  graph_.set_outputs(std::move(outputs));
}

std::unique_ptr<Graph> ApplicationGraph::copy() const {
  require(!graph_.outputs().empty(), "the graph has no outputs");
  const std::vector<bool> needed = needed_values(graph_);
  auto graph = std::make_unique<Graph>();
  std::vector<Value*> copies(needed.size());
  // In the order of their ids, which is the inputs' order too.
  for (const Value& value : graph_.values()) {
    if (needed[value.id] && value.producer == nullptr) {
      check_rank(value.type.shape ? value.type.shape->size() : 0, fmt::format("'{}'", value.name));
      LimitScope::allow_folding_of(value.constant ? value.constant->bytes() : 0);
      copies[value.id] = value.constant ? graph->add_constant(value.name, value.constant)
                                        : graph->add_input(value.name, value.type);
    }
  }
  for (const Node& node : graph_.nodes()) {
    if (!needed[node.output()->id]) {
      continue;
    }
    check_node_count(graph->nodes().size() + 1, "the model");
    std::vector<Value*> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value* input : node.inputs) {
      inputs.push_back(input != nullptr ? copies[input->id] : nullptr);
    }
    const Node& added = graph->insert(nullptr, *node.op, node.name, std::move(inputs),
                                      node.outputs.size(), node.attributes);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      added.outputs[index]->name = node.outputs[index]->name;
      copies[node.outputs[index]->id] = added.outputs[index];
    }
  }
  std::vector<Output> outputs = graph_.outputs();
  for (Output& output : outputs) {
    output.value = copies[output.value->id];
  }
  graph->set_outputs(std::move(outputs));
  return graph;
}

}  // namespace tenon
