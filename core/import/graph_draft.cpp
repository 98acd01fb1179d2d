#include "core/import/graph_draft.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/graph/operator.hpp"
#include "core/runtime/from_abi.hpp"
#include "core/runtime/host.hpp"
#include "core/runtime/registry.hpp"
#include "core/runtime/runtime.hpp"

namespace tenon {
namespace {

Type port_type(const tenon_port& port) {
  Type type{known_dtype(port.dtype), std::nullopt, static_cast<Kind>(port.kind),
            port.optional != 0};
  if (port.rank == TENON_UNKNOWN || type.kind != Kind::kTensor) {
    return type;
  }
  check_rank(std::max(port.rank, 0), fmt::format("input '{}'", text_or_empty(port.name)));
  type.shape.emplace();
  for (int32_t axis = 0; axis < port.rank; ++axis) {
    const char* name = port.dim_names != nullptr ? port.dim_names[axis] : nullptr;
    if (port.dims[axis] >= 0) {
      type.shape->emplace_back(port.dims[axis]);
    } else {
      type.shape->push_back(name != nullptr ? Dim::symbol(name) : Dim::unknown());
    }
  }
  check_sizes(*type.shape);
  return type;
}

ConstantPtr copied_constant(DType dtype, Ints dims, std::span<const std::byte> bytes) {
  const size_t expected = byte_count(dtype, checked_element_count(dims));
  require(bytes.size() == expected, "a constant has {} bytes, not {}", bytes.size(), expected);
  const Tensor tensor(dtype, std::move(dims));
  tensor.copy_from(bytes);
  return std::make_shared<Constant>(tensor);
}

ConstantPtr encoded_constant(const std::string& name, DType dtype, const Ints& dims,
                             const StoredBytes& stored, const tenon_decoder& decoder,
                             ImportState& state) {
  auto fetch = [name, dtype, dims, stored, decode = decoder.decode] {
    Tensor tensor(dtype, dims);
    try {
      check(decode(stored.bytes.data(), stored.bytes.size(), &tensor.view().raw()));
    } catch (const Error& error) {
      fail(error.code(), "weight '{}': {}", name, error.what());
    }
    // The small ones are all read during the import, after which the whole file is released.
    if (tensor.bytes() > kSmallConstantBytes) {
      stored.release_pages();
    }
    return tensor;
  };
  // Backends fill memory by a weight's shape before they ask for its elements. So a shape far
  // beyond its bytes is put to the decoder now, or one wrong digit could take all the memory.
  constexpr size_t kUsualExpansion = 16;
  const size_t bytes = byte_count(dtype, checked_element_count(dims));
  if (bytes / kUsualExpansion > stored.bytes.size()) {
    state.inflated_bytes += bytes;
    check_inflated_bytes(state.inflated_bytes);
    fetch();
  }
  // Weights may overlap, but only the bytes that the files really hold earn work.
  const uint64_t earning =
      std::min<uint64_t>(stored.bytes.size(), state.source.byte_count() - state.weight_bytes);
  state.weight_bytes += earning;
  LimitScope::allow_folding_of(earning);
  // The format may have read it all, for a checksum.
  if (stored.bytes.size() > kSmallConstantBytes) {
    stored.release_pages();
  }
  return std::make_shared<Constant>(dtype, dims, std::move(fetch), stored);
}

}  // namespace

void add_import_calls(tenon_host& host) {
  host.source_map = [](tenon_source* source, const tenon_file_request* file, const void** bytes,
                       uint64_t* size) {
    return guarded([&] {
      check_size(*file, file->version, "tenon_file_request");
      const tenon_source::Bytes mapped = source->map(*file);
      *bytes = mapped.data();
      *size = mapped.size();
    });
  };
  host.graph_add_input = [](tenon_graph* graph, const tenon_port* port, tenon_id* id) {
    return guarded([&] { *id = graph->add_input(*port); });
  };
  host.graph_add_constant = [](tenon_graph* graph, const char* name, tenon_dtype dtype,
                               int32_t rank, const int64_t* dims, const tenon_stored* stored,
                               tenon_id* id) {
    return guarded([&] {
      *id = graph->add_constant(name, known_dtype(dtype), dims_from(rank, dims), *stored);
    });
  };
  host.graph_add_node = [](tenon_graph* graph, const tenon_node_spec* node, tenon_id* outputs) {
    return guarded([&] { graph->add_node(*node, outputs); });
  };
  host.graph_add_output = [](tenon_graph* graph, const char* name, tenon_id id) {
    return guarded([&] { graph->add_output(name, id); });
  };
  host.graph_create_subgraph = [](tenon_graph* graph, tenon_graph** subgraph) {
    return guarded([&] { *subgraph = graph->create_subgraph(); });
  };
  host.graph_set_metadata = [](tenon_graph* graph, const char* key, const char* value) {
    return guarded([&] { graph->set_metadata(key, value); });
  };
}

}  // namespace tenon

using tenon::require;
using tenon::Value;

tenon::Graph& tenon_graph::graph() {
  require(graph_ != nullptr, "a subgraph was used again after its node was added");
  return *graph_;
}

tenon_id tenon_graph::define(Value* value) {
  state_.definitions.push_back({this, value});
  return static_cast<tenon_id>(state_.definitions.size() - 1);
}

Value* tenon_graph::stand_in() {
  const auto empty = std::make_shared<tenon::Constant>(tenon::Tensor());
  Value* value = graph().add_constant("", empty);
  value->constant.reset();
  return value;
}

Value* tenon_graph::resolve(tenon_id id) {
  require(id < state_.definitions.size(), "there is no value {}", id);
  const auto [owner, value] = state_.definitions[id];
  if (id == TENON_OMITTED || owner == this) {
    return value;
  }
  const tenon_graph* around = outer_;
  while (around != nullptr && around != owner) {
    around = around->outer_;
  }
  require(around != nullptr && around->graph_, "value {} is used outside its graph", id);

  Value*& local = value->constant ? outer_constants_[id] : captures_[id];
  if (local == nullptr) {
    local = value->constant ? graph().add_constant(value->name, value->constant) : stand_in();
  }
  return local;
}

tenon_id tenon_graph::add_input(const tenon_port& port) {
  tenon::check_size(port, port.dim_names, "tenon_port");
  tenon::Type type = outer_ == nullptr ? tenon::port_type(port) : tenon::Type{};
  return define(graph().add_input(tenon::text_or_empty(port.name), std::move(type)));
}

tenon_id tenon_graph::add_constant(const char* name, tenon::DType dtype, tenon::Ints dims,
                                   const tenon_stored& stored) {
  tenon::check_size(stored, stored.transposed, "tenon_stored");
  const std::string label = tenon::text_or_empty(name);
  const std::span bytes(static_cast<const std::byte*>(stored.bytes), stored.byte_count);
  tenon::check_rank(dims.size(), fmt::format("constant '{}'", label));
  if (stored.encoding == nullptr) {
    tenon::LimitScope::allow_folding_of(bytes.size());
    return define(
        graph().add_constant(label, tenon::copied_constant(dtype, std::move(dims), bytes)));
  }
  const tenon_decoder& decoder = state_.runtime.registry().decoder(stored.encoding);
  return define(graph().add_constant(
      label,
      tenon::encoded_constant(label, dtype, dims, state_.source.stored(stored.encoding, bytes),
                              decoder, state_)));
}

void tenon_graph::add_node(const tenon_node_spec& spec, tenon_id* outputs) {
  tenon::check_size(spec, spec.attributes, "tenon_node_spec");
  const std::string domain = tenon::text_or_empty(spec.domain);
  const std::string op_name = (domain.empty() ? "" : domain + "::") + tenon::text_or_empty(spec.op);
  tenon::check_node_count(++state_.node_count, "the model");
  // The library's own operators trust their attributes, so no file may name one.
  const tenon::Operator* op =
      op_name.starts_with("tenon::") ? nullptr : state_.runtime.find_operator(op_name);
  if (op == nullptr) {
    ++state_.unknown_operators[op_name];
    std::generate_n(outputs, spec.output_count, [this] { return define(stand_in()); });
    return;
  }

  std::vector<Value*> inputs;
  for (const tenon_id id : std::span(spec.inputs, spec.input_count)) {
    inputs.push_back(resolve(id));
  }
  tenon::Attributes attributes;
  std::map<std::string, tenon_graph*> bodies;
  for (const tenon_attribute* attribute : std::span(spec.attributes, spec.attribute_count)) {
    tenon::check_size(*attribute, attribute->count, "tenon_attribute");
    if (attribute->type == TENON_ATTRIBUTE_GRAPH) {
      bodies[attribute->name] = tenon::items_of<tenon_graph*>(*attribute).front();
    } else if (std::cmp_less_equal(attributes.end() - attributes.begin(), op->attributes.size())) {
      // One more than the operator has is enough for the refusal, and each costs a search.
      attributes.set(attribute->name, tenon::attribute_from(*attribute));
    }
  }
  tenon::Node& node = graph().insert(nullptr, *op, tenon::text_or_empty(spec.name),
                                     std::move(inputs), spec.output_count, std::move(attributes));
  attach_bodies(node, bodies);
  for (size_t index = 0; index < spec.output_count; ++index) {
    if (std::string name = tenon::text_or_empty(spec.output_names[index]); !name.empty()) {
      graph().charge_for_name(name);
      node.outputs[index]->name = std::move(name);
    }
    outputs[index] = define(node.outputs[index]);
  }
}

void tenon_graph::attach_bodies(tenon::Node& node,
                                const std::map<std::string, tenon_graph*>& bodies) {
  std::set<tenon_id> captured;
  for (const std::string& name : node.op->bodies) {
    require(bodies.contains(name), "{}: subgraph '{}' is missing", node.label(), name);
    tenon_graph& body = *bodies.at(name);
    require(body.outer_ == this, "{}: subgraph '{}' belongs to another graph", node.label(), name);
    node.bodies.push_back({name, body.finish()});
    for (const auto& [id, value] : body.captures_) {
      captured.insert(id);
    }
  }
  require(bodies.size() == node.bodies.size(), "{}: it has an unknown subgraph", node.label());

  for (const tenon_id id : captured) {
    graph().add_capture(node, resolve(id));
    for (const tenon::Body& body : node.bodies) {
      const std::map<tenon_id, Value*>& wanted = bodies.at(body.name)->captures_;
      if (wanted.contains(id)) {
        body.graph->replace_uses(wanted.at(id), body.graph->inputs().back());
      }
    }
  }
}

tenon_graph* tenon_graph::create_subgraph() {
  size_t depth = 0;
  for (const tenon_graph* around = this; around != nullptr; around = around->outer_) {
    ++depth;
  }
  tenon::check_nesting(depth);
  return &subgraphs_.emplace_back(state_, this);
}

void tenon_graph::add_output(const char* name, tenon_id id) {
  require(id != TENON_OMITTED, "output {} has no value", outputs_.size());
  outputs_.push_back({tenon::text_or_empty(name), resolve(id)});
  graph().charge_for_name(outputs_.back().name);
}

std::unique_ptr<tenon::Graph> tenon_graph::finish() {
  graph().set_outputs(std::move(outputs_));
  return std::move(graph_);
}
