#include "importer.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "emitter.hpp"
#include "node_order.hpp"
#include "upgrade.hpp"

namespace tenon::onnx {
namespace {

/// About what the host needs for a node, by the time that it is planned.
constexpr size_t kBytesOfNode = 4096;
/// A node's name is copied into those of its helpers, and of all that it inlines.
constexpr size_t kLongestNodeName = 512;

struct Scope;

/// An attribute, and the scope that it was written in: that is what a subgraph's names refer to.
struct ScopedAttribute {
  const AttributeProto* proto;
  const Scope* scope;
};

using ScopedAttributes = std::map<std::string_view, ScopedAttribute>;

/// The model's own graph, or one call of a function.
struct Frame {
  int64_t opset;
  /// Goes before the names of its nodes and values.
  std::string prefix = {};
  ScopedAttributes arguments = {};
  const FunctionProto* function = nullptr;
  const Frame* caller = nullptr;
};

/// The names of one graph or one function's body.
struct Scope {
  void define(std::string_view name, tenon_id id) {
    if (!name.empty() && !values.emplace(name, id).second) {
      invalid(quoted(name) + " is defined twice");
    }
  }

  tenon_id find(std::string_view name) const {
    if (name.empty()) {
      return TENON_OMITTED;
    }
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->values.find(name); found != scope->values.end()) {
        return found->second;
      }
    }
    invalid(quoted(name) + " is read, but nothing produces it");
  }

  const Frame& frame;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, tenon_id> values = {};
};

/// Whether a dimension's name is an exporter's way to write "unknown". Two such sizes may differ.
bool is_anonymous(std::string_view name) {
  return name.empty() || name == "?" || name == "*" || name == "None" || name == "-1" ||
         name.starts_with("unk__");
}

TypeProto checked_type(Bytes message, const std::string& holder, const Limits& limits) {
  TypeProto type = parse_type(message, limits);
  if (!type.other.empty()) {
    unsupported(holder + " is " + std::string(type.other) + ", which is not supported");
  }
  checked_dtype(type.elem_type, holder);
  return type;
}

tenon_id add_model_input(const ValueInfoProto& input, const Limits& limits, const Emitter& out) {
  const std::string name(input.name);
  const TypeProto type = checked_type(input.type, "input " + quoted(name), limits);
  const bool ranked = type.shape && !type.sequence;
  const size_t rank = ranked ? type.shape->size() : 0;

  Ints dims(rank);
  Strings placeholders(rank);
  std::vector<const char*> dim_names(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const DimensionProto& dimension = (*type.shape)[axis];
    dims[axis] = std::max<int64_t>(dimension.value, TENON_UNKNOWN);
    if (dims[axis] == TENON_UNKNOWN && !is_anonymous(dimension.param)) {
      placeholders[axis] = dimension.param;
      dim_names[axis] = placeholders[axis].c_str();
    }
  }
  return out.graph().add_input({
      .size = sizeof(tenon_port),
      .kind = type.sequence ? TENON_KIND_SEQUENCE : TENON_KIND_TENSOR,
      .optional = type.optional ? 1 : 0,
      .dtype = static_cast<tenon_dtype>(type.elem_type),
      .name = name.c_str(),
      .rank = ranked ? static_cast<int32_t>(rank) : TENON_UNKNOWN,
      .dims = dims.data(),
      .dim_names = dim_names.data(),
  });
}

/// Loop gives its body scalars for the counter and the condition, but a body may ask for lists.
tenon_id add_body_input(const ValueInfoProto& input, bool is_loop_control, const Limits& limits,
                        const Emitter& out) {
  const std::string name(input.name);
  const tenon_id id = out.body_input(name);
  if (!is_loop_control) {
    return id;
  }
  const TypeProto type = parse_type(input.type, limits);
  if (!type.shape || type.shape->size() != 1) {
    return id;
  }
  return out.emit({.op = "Unsqueeze", .inputs = {id, out.integers({0})}, .name = name}).front();
}

/// A node's attributes, with references to its function's own resolved or, if unset, dropped.
ScopedAttributes resolve_attributes(const NodeProto& node, const Scope& scope) {
  ScopedAttributes resolved;
  const ScopedAttributes& arguments = scope.frame.arguments;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      resolved[attribute.name] = {&attribute, &scope};
    } else if (const auto given = arguments.find(attribute.reference); given != arguments.end()) {
      resolved[attribute.name] = given->second;
    }
  }
  return resolved;
}

/// Optional inputs and outputs at the end that are left out might as well not be listed.
void trim_omitted(Operation& operation) {
  const bool counts_them =
      operation.op == "Split" || operation.op == "If" || operation.attributes.contains("body");
  if (counts_them) {
    return;
  }
  while (!operation.inputs.empty() && operation.inputs.back() == TENON_OMITTED) {
    operation.inputs.pop_back();
  }
  while (operation.output_names.size() > 1 && operation.output_names.back().empty()) {
    operation.output_names.pop_back();
  }
}

class ModelImporter {
 public:
  ModelImporter(const plugin::Import& file, const ModelProto& model, Limits& limits)
      : file_(file), limits_(limits) {
    for (const FunctionProto& function : model.functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  void add_graph(const GraphProto& graph, Scope scope, Emitter& out, bool is_loop_body = false) {
    count_use(graph, graph.nodes.size());
    for (const Bytes message : graph.initializers) {
      const TensorProto tensor = parse_tensor(message, limits_);
      scope.values[tensor.name] =
          out.constant(read_tensor(tensor, file_), std::string(tensor.name));
    }
    for (const Bytes message : graph.sparse_initializers) {
      const SparseTensorProto tensor = parse_sparse_tensor(message, limits_);
      const std::string_view name = tensor.values.name;
      scope.values[name] =
          out.constant(read_sparse_tensor(tensor, file_, limits_), std::string(name));
    }
    // An input that has an initializer is a weight.
    std::vector<ValueInfoProto> inputs = graph.inputs;
    std::erase_if(inputs, [&](const auto& input) { return scope.values.contains(input.name); });
    for (size_t index = 0; index < inputs.size(); ++index) {
      const ValueInfoProto& input = inputs[index];
      scope.define(input.name, scope.outer != nullptr
                                   ? add_body_input(input, is_loop_body && index < 2, limits_, out)
                                   : add_model_input(input, limits_, out));
    }
    add_nodes(graph.nodes, scope, out);
    for (const std::string_view name : graph.outputs) {
      out.graph().add_output(std::string(name), scope.find(name));
    }
  }

 private:
  /// Functions that call each other twice over grow exponentially, so each use of a part of the
  /// file counts against the limit, except its first.
  void count_use(const auto& part, size_t node_count) {
    if (!used_.insert(&part).second) {
      limits_.inflate(part.encoded_bytes + node_count * kBytesOfNode, "its functions");
    }
  }

  void add_nodes(const std::vector<NodeProto>& nodes, Scope& scope, Emitter& out) {
    limits_.check_depth(depth_++, "subgraphs and functions");
    for (const NodeProto* node : in_running_order(nodes)) {
      const Ids outputs = add_node(*node, scope, out);
      for (size_t index = 0; index < std::min(outputs.size(), node->outputs.size()); ++index) {
        scope.define(node->outputs[index], outputs[index]);
      }
    }
    --depth_;
  }

  Ids add_node(const NodeProto& node, const Scope& scope, Emitter& out) {
    const std::string& prefix = scope.frame.prefix;
    const std::string_view name =
        node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
    limits_.inflate(prefix.size() * node.outputs.size(), "its functions");
    Limits(limits_).hold(prefix.size() * node.outputs.size());
    Operation operation{.op = std::string(node.op_type),
                        .output_names = {},
                        .name = (prefix + std::string(name)).substr(0, kLongestNodeName),
                        .domain = std::string(node.domain)};
    for (const std::string_view input : node.inputs) {
      operation.inputs.push_back(scope.find(input));
    }
    for (const std::string_view output : node.outputs) {
      operation.output_names.push_back(output.empty() ? "" : prefix + std::string(output));
    }
    ScopedAttributes attributes = resolve_attributes(node, scope);

    const auto function = functions_.find({node.domain, node.op_type, node.overload});
    if (function != functions_.end()) {
      const Frame frame{standard_opset(function->second->opsets, scope.frame.opset),
                        operation.name + "/", std::move(attributes), function->second,
                        &scope.frame};
      return add_call(frame, operation, out);
    }
    try {
      for (const auto& [key, attribute] : attributes) {
        if (scope.frame.function != nullptr) {
          count_use(*attribute.proto, 0);  // it may be the caller's
        }
        add_attribute(std::string(key), attribute, operation);
      }
    } catch (const Error& error) {
      return refuse(operation, error, out);
    }
    trim_omitted(operation);
    return node.domain.empty() ? emit_upgraded(std::move(operation), scope.frame.opset, out)
                               : out.emit(operation);
  }

  Ids add_call(Frame frame, const Operation& call, Emitter& out) {
    const FunctionProto& function = *frame.function;
    for (const Frame* caller = frame.caller; caller != nullptr; caller = caller->caller) {
      if (caller->function == &function) {
        invalid("function " + quoted(function.name) + " calls itself");
      }
    }
    if (call.inputs.size() > function.inputs.size() ||
        call.output_names.size() > function.outputs.size()) {
      invalid("node " + quoted(call.name) + " has more inputs or outputs than function " +
              quoted(function.name));
    }
    count_use(function, function.nodes.size());
    Scope scope{frame};
    for (const AttributeProto& attribute : function.defaults) {
      frame.arguments.emplace(attribute.name, ScopedAttribute{&attribute, &scope});
    }
    for (size_t index = 0; index < function.inputs.size(); ++index) {
      scope.define(function.inputs[index], call.has_input(index) ? call.inputs[index] : tenon_id{});
    }
    add_nodes(function.nodes, scope, out);
    Ids outputs;
    for (const std::string_view name : function.outputs) {
      outputs.push_back(scope.find(name));
    }
    return outputs;
  }

  void add_attribute(const std::string& name, ScopedAttribute attribute, Operation& operation) {
    if (attribute.proto->type == AttributeProto::Type::kType) {
      const TypeProto type =
          checked_type(attribute.proto->message, "attribute " + quoted(name), limits_);
      operation.attributes.emplace("dtype", type.elem_type);
      operation.attributes.emplace("sequence", int64_t{type.sequence});
    } else {
      operation.attributes.emplace(
          name, attribute_value(*attribute.proto, *attribute.scope, operation.op));
    }
  }

  Attribute attribute_value(const AttributeProto& proto, const Scope& scope, std::string_view op) {
    using Type = AttributeProto::Type;
    switch (proto.type) {
      case Type::kFloat:
        return proto.real;
      case Type::kInt:
        return proto.integer;
      case Type::kString:
        return std::string(proto.text);
      case Type::kFloats:
        return proto.reals;
      case Type::kInts:
        return proto.integers;
      case Type::kStrings:
        return Strings(proto.texts.begin(), proto.texts.end());
      case Type::kTensor:
        return attribute_tensor(parse_tensor(proto.message, limits_), op);
      case Type::kSparseTensor:
        return read_sparse_tensor(parse_sparse_tensor(proto.message, limits_), file_, limits_);
      case Type::kGraph:
        if (!proto.graph) {
          invalid("attribute " + quoted(proto.name) + " has no graph");
        }
        return BuildBody([this, &proto, &scope, of_loop = op == "Loop"](Emitter& body) {
          add_graph(*proto.graph, Scope{scope.frame, &scope}, body, of_loop);
        });
      default:
        unsupported("attribute " + quoted(proto.name) + " has a type that is not supported");
    }
  }

  /// A Constant's elements stay in their file. Any other attribute is copied out of it.
  Elements attribute_tensor(const TensorProto& tensor, std::string_view op) {
    Elements elements = read_tensor(tensor, file_);
    if (tensor.external && op != "Constant") {
      limits_.inflate(elements.bytes().size(), "its attributes");
    }
    return elements;
  }

  const plugin::Import& file_;
  Limits& limits_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const FunctionProto*>
      functions_;
  std::unordered_set<const void*> used_;
  uint64_t depth_ = 0;
};

void add_metadata(const ModelProto& model, const GraphProto& graph,
                  const plugin::GraphBuilder& out) {
  for (const auto& [key, value] : model.metadata_props) {
    out.set_metadata(std::string(key), std::string(value));
  }
  const std::string version = model.model_version != 0 ? std::to_string(model.model_version) : "";
  const std::pair<const char*, std::string_view> fields[] = {
      {"onnx.producer_name", model.producer_name},
      {"onnx.producer_version", model.producer_version},
      {"onnx.domain", model.domain},
      {"onnx.model_version", version},
      {"onnx.doc_string", model.doc_string},
      {"onnx.graph_name", graph.name},
      {"onnx.graph_doc_string", graph.doc_string},
  };
  for (const auto& [key, value] : fields) {
    if (!value.empty()) {
      out.set_metadata(key, std::string(value));
    }
  }
}

tenon_id add_tensor_value(Bytes message, const plugin::Import& file, const Emitter& out) {
  return out.constant(read_tensor(parse_tensor(message, Limits(file)), file));
}

tenon_id add_sequence_value(Bytes message, const plugin::Import& file, const Emitter& out) {
  const ContainerProto sequence = parse_container(message, Limits(file));
  if (!sequence.sequences.empty()) {
    unsupported("nested sequences are not supported");
  }
  Operation construct{sequence.tensors.empty() ? "SequenceEmpty" : "SequenceConstruct", {}};
  for (const Bytes item : sequence.tensors) {
    construct.inputs.push_back(add_tensor_value(item, file, out));
  }
  return out.emit(construct).front();
}

}  // namespace

void import_model(const plugin::Import& file) {
  Limits limits(file);
  const ModelProto model = parse_model(file.bytes(), limits);
  if (!model.graph) {
    invalid("the file is truncated or is not an ONNX model: it has no graph");
  }
  // Operator sets came with the third IR, and are stored after the graph.
  if (model.opsets.empty() && model.ir_version >= 3) {
    invalid("the file is truncated or damaged: it names no operator set");
  }
  const Frame frame{standard_opset(model.opsets, model.opsets.empty() ? 1 : kNewestOpset)};
  add_metadata(model, *model.graph, file.graph());
  Emitter out(file.graph());
  ModelImporter(file, model, limits).add_graph(*model.graph, Scope{frame}, out);
}

void import_value(const plugin::Import& file) {
  const bool is_sequence = file.value_kind() == TENON_KIND_SEQUENCE;
  Bytes message = file.bytes();
  if (file.value_optional()) {
    const ContainerProto optional = parse_container(message, Limits(file));
    if (optional.tensors.empty() && optional.sequences.empty()) {
      return;
    }
    const std::vector<Bytes>& held = is_sequence ? optional.sequences : optional.tensors;
    if (held.empty()) {
      invalid(is_sequence ? "expected a sequence, found a tensor"
                          : "expected a tensor, found a sequence");
    }
    message = held.back();
  }
  const Emitter out(file.graph());
  const auto add_value = is_sequence ? add_sequence_value : add_tensor_value;
  out.graph().add_output("value", add_value(message, file, out));
}

}  // namespace tenon::onnx
