#include "emitter.hpp"

#include <deque>

namespace tenon::onnx {
namespace {

std::vector<const char*> c_strings(const Strings& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) {
    pointers.push_back(text.c_str());
  }
  return pointers;
}

/// An attribute in the ABI's form, with the storage that it points to.
class AbiAttribute {
 public:
  AbiAttribute(const std::string& name, const Attribute& value, tenon_graph* body) : body_(body) {
    raw_.name = name.c_str();
    raw_.type = static_cast<tenon_attribute_type>(value.index());
    std::visit([this](const auto& held) { point_at(held); }, value);
  }
  AbiAttribute(const AbiAttribute&) = delete;
  AbiAttribute& operator=(const AbiAttribute&) = delete;

  const tenon_attribute* raw() const { return &raw_; }

 private:
  void point_at(const int64_t& value) { raw_.data = &value; }
  void point_at(const float& value) { raw_.data = &value; }
  void point_at(const BuildBody& /*built*/) { raw_.data = &body_; }

  template <class T>
  void point_at(const std::vector<T>& list) {
    raw_.data = list.data();
    raw_.count = list.size();
  }

  void point_at(const std::string& text) {
    texts_ = {text.c_str()};
    point_at(texts_);
  }

  void point_at(const Strings& list) {
    texts_ = c_strings(list);
    point_at(texts_);
  }

  void point_at(const Elements& stored) {
    elements_ = stored.copied();
    tensor_ = TensorView(elements_.dtype, elements_.dims, elements_.owned.data()).raw();
    raw_.data = &tensor_;
  }

  tenon_attribute raw_{.size = sizeof(tenon_attribute), .count = 1};
  tenon_graph* body_;
  std::vector<const char*> texts_;
  Elements elements_;
  tenon_tensor tensor_{};
};

static_assert(
    std::is_same_v<std::variant_alternative_t<TENON_ATTRIBUTE_GRAPH, Attribute>, BuildBody>,
    "Attribute follows the order of tenon_attribute_type");

}  // namespace

tenon_id Operation::input(size_t index) const {
  if (!has_input(index)) {
    invalid("input " + std::to_string(index) + " is missing");
  }
  return inputs[index];
}

void Operation::set_input(size_t index, tenon_id id) {
  inputs.resize(std::max(inputs.size(), index + 1), TENON_OMITTED);
  inputs[index] = id;
}

tenon_id Emitter::body_input(const std::string& name) const {
  return graph_.add_input({
      .size = sizeof(tenon_port),
      .kind = TENON_KIND_TENSOR,
      .name = name.c_str(),
      .rank = TENON_UNKNOWN,
  });
}

tenon_id Emitter::constant(const Elements& elements, const std::string& name) const {
  const char* encoding = elements.mapped.empty() ? nullptr : "raw";
  const tenon_id id =
      graph_.add_constant(name, elements.dtype, elements.dims, elements.bytes(), encoding);
  if (elements.bytes().empty()) {
    empty_constants_->insert(id);
  }
  return id;
}

Ids Emitter::emit(const Operation& operation) const {
  std::deque<AbiAttribute> storage;
  std::vector<const tenon_attribute*> attributes;
  for (const auto& [name, value] : operation.attributes) {
    tenon_graph* subgraph = nullptr;
    if (const auto* build = std::get_if<BuildBody>(&value)) {
      Emitter body = *this;
      body.graph_ = graph_.create_subgraph();
      (*build)(body);
      subgraph = body.graph_.raw();
    }
    attributes.push_back(storage.emplace_back(name, value, subgraph).raw());
  }
  const std::vector<const char*> output_names = c_strings(operation.output_names);
  return graph_.add_node({
      .size = sizeof(tenon_node_spec),
      .name = operation.name.c_str(),
      .domain = operation.domain.c_str(),
      .op = operation.op.c_str(),
      .input_count = operation.inputs.size(),
      .inputs = operation.inputs.data(),
      .output_count = output_names.size(),
      .output_names = output_names.data(),
      .attribute_count = attributes.size(),
      .attributes = attributes.data(),
  });
}

}  // namespace tenon::onnx
