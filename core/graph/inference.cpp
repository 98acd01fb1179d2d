#include "core/graph/inference.hpp"

#include <algorithm>

#include "core/graph/fold.hpp"
#include "core/graph/polynomial.hpp"

namespace tenon {
namespace {

/// The symbolic elements as a tensor of that type, if all are constants.
std::optional<Tensor> constant_elements(const Fact& fact) {
  const std::optional<Ints> values = to_integers(*fact.elements);
  const size_t width = static_cast<size_t>(bits_of(fact.type.dtype)) / 8;
  if (!values || width == 0) {
    return std::nullopt;
  }
  Tensor tensor(fact.type.dtype, *fact.type.static_dims());
  for (size_t index = 0; index < values->size(); ++index) {
    // The low bytes come first.
    std::memcpy(tensor.data() + index * width, &(*values)[index], width);
  }
  return tensor;
}

bool is_tracked(const Fact* fact) {
  const std::optional<Ints> dims = fact->type.static_dims();
  return (is_integer(fact->type.dtype) || fact->type.dtype == DType::kBool) && dims &&
         element_count(*dims) <= kMaxTrackedElements && !fact->constant;
}

bool ranks_allow_rule(const Node& node, std::span<const Fact* const> inputs) {
  const auto has_rank = [](const Fact* input) { return input == nullptr || input->type.shape; };
  return node.op->has(kAnyRank) || std::all_of(inputs.begin(), inputs.end(), has_rank);
}

uint64_t symbol_count(const std::optional<std::vector<Dim>>& dims) {
  uint64_t count = 0;
  for (size_t index = 0; dims && index < dims->size(); ++index) {
    const Dim& dim = (*dims)[index];
    count += dim.is_constant() ? 0 : dim.polynomial()->complexity;
  }
  return count;
}

/// What a pass over a body costs, to judge by the last one. A node with very many edges, attributes
/// or symbols counts as several.
uint64_t size_in_nodes(const Graph& body) {
  constexpr uint64_t kEdgesOfNode = 16;
  constexpr uint64_t kAttributeBytesOfNode = 1024;
  constexpr uint64_t kSymbolsOfNode = 16;
  uint64_t size = 0;
  for (const Node& node : body.nodes()) {
    for (const Value* input : node.inputs) {
      if (input != nullptr) {
        size += (symbol_count(input->type.shape) + symbol_count(input->elements)) / kSymbolsOfNode;
      }
    }
    size += 1 + (node.inputs.size() + node.outputs.size()) / kEdgesOfNode +
            attribute_bytes(node.attributes) / kAttributeBytesOfNode;
  }
  return std::max<uint64_t>({size, body.inputs().size(), body.outputs().size()});
}

/// What lasts through the inference of a graph and all of its bodies.
struct InferenceMemory {
  RecentConstants recent;
  /// A loop's body is inferred until its shapes settle, which nested loops multiply.
  uint64_t body_nodes_visited = 0;
};

class Inferrer {
 public:
  /// A lenient one is for a body, which may never run: a clash there is left for bind to report.
  Inferrer(const OperatorSet& operators, Folding folding, InferenceMemory& memory, bool lenient)
      : operators_(operators), folding_(folding), memory_(memory), lenient_(lenient) {}

  void infer(Graph& graph) const {
    for (Node& node : graph.nodes()) {
      infer(node);
    }
  }

  void infer(Node& node) const {
    if (node.op->has(kForwards)) {
      static_cast<Fact&>(*node.output()) = *node.input(0);
      return;
    }
    const std::vector<const Fact*> inputs(node.inputs.begin(), node.inputs.end());
    const std::vector<Fact*> outputs(node.outputs.begin(), node.outputs.end());
    try {
      infer_types(node, inputs, outputs);
      if (!node.op->control) {
        infer_contents(node, inputs, outputs);
      }
    } catch (const Error&) {
      rethrow_at(node);
    }
  }

 private:
  void infer_types(Node& node, std::span<const Fact* const> inputs,
                   std::span<Fact* const> outputs) const {
    const DType first = node.input(0) != nullptr ? node.input(0)->type.dtype : DType::kUndefined;
    for (Fact* output : outputs) {
      *output = {.type = {.dtype = first}};
    }
    for (const Value* input : node.inputs) {
      if (input != nullptr && !input->type.is_tensor() && !node.op->control) {
        fail(TENON_ERROR_INVALID_MODEL, "it takes tensors, but '{}' is {}", input->name,
             to_string(input->type));
      }
    }
    if (node.op->types) {
      Inference inference(node, inputs, outputs, [&](size_t body, const std::vector<Type>& types) {
        return infer_body(node, body, types);
      });
      node.op->types(inference);
    }
    for (const Fact* output : outputs) {
      require(bits_of(output->type.dtype) > 0 || output->type.optional,
              "its output has no supported element type");
      check_rank(output->type.shape ? output->type.shape->size() : 0, "its output");
    }
  }

  void infer_contents(const Node& node, std::span<const Fact* const> inputs,
                      std::span<Fact* const> outputs) const {
    try {
      infer_shapes(node, inputs, outputs);
      if (folding_ == Folding::kOn) {
        fold(node, operators_, inputs, outputs, memory_.recent);
        infer_elements(node, inputs, outputs);
      }
    } catch (const Error& error) {
      if (!lenient_ || error.code() == TENON_ERROR_INTERNAL) {
        throw;
      }
      for (Fact* output : outputs) {
        *output = {.type = {.dtype = output->type.dtype}};
      }
    }
  }

  static void infer_elements(const Node& node, std::span<const Fact* const> inputs,
                             std::span<Fact* const> outputs) {
    if (!node.op->elements || !std::all_of(outputs.begin(), outputs.end(), is_tracked) ||
        !ranks_allow_rule(node, inputs)) {
      return;
    }
    Inference inference(node, inputs, outputs);
    node.op->elements(inference);
    for (Fact* output : outputs) {
      if (!output->elements) {
        continue;
      }
      if (std::ssize(*output->elements) != element_count(*output->type.static_dims())) {
        fail(TENON_ERROR_INTERNAL, "its symbolic elements do not fit its shape");
      }
      if (std::optional<Tensor> tensor = constant_elements(*output)) {
        *output = Fact::of(std::make_shared<Constant>(std::move(*tensor)));
      }
    }
  }

  std::vector<Type> infer_body(Node& node, size_t index, const std::vector<Type>& types) const {
    require(index < node.bodies.size(), "attribute '{}' is missing", node.op->bodies.at(index));
    Graph& body = *node.bodies[index].graph;
    memory_.body_nodes_visited += size_in_nodes(body);
    check_node_count(memory_.body_nodes_visited, "going round the loops to settle their shapes");
    const size_t own_inputs = body.inputs().size() - node.capture_count;
    require(own_inputs == types.size(), "its {} has {} inputs, but is given {}",
            node.bodies[index].name, own_inputs, types.size());
    for (size_t input = 0; input < body.inputs().size(); ++input) {
      Fact& fact = *body.inputs()[input];
      fact = input < own_inputs ? Fact{types[input]}
                                : *node.inputs[node.input_count() + input - own_inputs];
    }
    Inferrer(operators_, folding_, memory_, true).infer(body);
    std::vector<Type> results;
    for (const Output& output : body.outputs()) {
      results.push_back(output.value->type);
    }
    return results;
  }

  const OperatorSet& operators_;
  Folding folding_;
  InferenceMemory& memory_;
  bool lenient_;
};

/// Cuts constants loose from the nodes and body inputs that they came from, and skips forwarding.
void bypass_known_values(Graph& graph) {
  const auto detach = [&graph](Value* value) {
    if (value->constant && value->is_used()) {
      graph.replace_uses(value, graph.add_constant(value->name, value->constant));
    }
    value->constant.reset();
  };
  std::for_each(graph.inputs().begin(), graph.inputs().end(), detach);
  for (Node& node : graph.nodes()) {
    std::for_each(node.outputs.begin(), node.outputs.end(), detach);
    if (node.op->has(kForwards)) {
      graph.replace_uses(node.output(), node.input(0));
    }
    for (const Body& body : node.bodies) {
      bypass_known_values(*body.graph);
    }
  }
}

}  // namespace

void infer_node(Node& node, const OperatorSet& operators, Folding folding) {
  InferenceMemory memory;
  Inferrer(operators, folding, memory, false).infer(node);
}

bool is_folded(const Node& node) {
  return std::all_of(node.outputs.begin(), node.outputs.end(),
                     [](const Value* output) { return output->constant != nullptr; });
}

void infer_graph(Graph& graph, const OperatorSet& operators, Folding folding) {
  InferenceMemory memory;
  Inferrer(operators, folding, memory, false).infer(graph);
  bypass_known_values(graph);
  graph.prune();
}

void infer_shapes(const Node& node, std::span<const Fact* const> inputs,
                  std::span<Fact* const> outputs) {
  if (!ranks_allow_rule(node, inputs)) {
    return;
  }
  if (!node.op->shapes) {
    for (Fact* output : outputs) {
      output->type.shape = inputs.front()->type.shape;
    }
    return;
  }
  Inference inference(node, inputs, outputs);
  node.op->shapes(inference);
  for (const Fact* output : outputs) {
    if (const std::optional<Shape>& shape = output->type.shape) {
      check_rank(shape->size(), "its output");
      check_sizes(*shape);
    }
  }
}

void check_tensor_bytes(const Type& type) {
  if (!type.shape) {
    return;
  }
  double bytes = bits_of(type.dtype) / 8.0;
  for (const Dim& dim : *type.shape) {
    if (!dim.is_constant()) {
      return;
    }
    bytes *= static_cast<double>(std::max<int64_t>(dim.value(), 1));
  }
  if (bytes > static_cast<double>(LimitScope::limits().tensor_bytes)) {
    check_tensor_bytes(type.dtype, *type.static_dims());
  }
}

void rethrow_at(const Node& node) {
  try {
    throw;
  } catch (const Error& error) {
    // Bad data that a node meets before any run is the model's own.
    const bool bad_data = error.code() == TENON_ERROR_INVALID_ARGUMENT;
    fail(bad_data ? TENON_ERROR_INVALID_MODEL : error.code(), "{}: {}", node.label(), error.what());
  }
}

}  // namespace tenon
