#include "core/graph/operator.hpp"

#include <algorithm>
#include <utility>

namespace tenon {

const Fact& Inference::input(size_t index) const {
  require(has_input(index), "input {} is missing", index);
  return *inputs_[index];
}

const Shape& Inference::shape(size_t index) const {
  if (!has_shape(index)) {
    fail(TENON_ERROR_INTERNAL, "the rank of input {} is not known yet", index);
  }
  return *input(index).type.shape;
}

std::optional<std::vector<Dim>> Inference::elements(size_t index) const {
  const std::optional<Tensor> known = constant(index);
  return known ? to_shape(known->integers()) : input(index).elements;
}

std::optional<Ints> Inference::integers(size_t index) const {
  const std::optional<Tensor> known = constant(index);
  return known ? std::optional(known->integers()) : std::nullopt;
}

std::optional<Tensor> Inference::constant(size_t index) const {
  const ConstantPtr& known = input(index).constant;
  return known ? std::optional(known->load()) : std::nullopt;
}

void Inference::set_type(size_t index, Type type) {
  if (index < outputs_.size()) {
    outputs_[index]->type = std::move(type);
  }
}

void Inference::set_dtype(size_t index, DType dtype) {
  if (index < outputs_.size()) {
    outputs_[index]->type.dtype = dtype;
  }
}

void Inference::set_shape(size_t index, Shape shape) {
  if (index < outputs_.size()) {
    outputs_[index]->type.shape = std::move(shape);
  }
}

void Inference::set_elements(size_t index, std::vector<Dim> elements) {
  if (index < outputs_.size()) {
    outputs_[index]->elements = std::move(elements);
  }
}

const Tensor& Call::input(size_t index) const {
  require(has_input(index), "input {} is missing", index);
  return *inputs_[index];
}

const Tensor& Call::allocate_output(size_t index, Ints dims) const {
  Tensor& output = *outputs_[index];
  output = Tensor(node_.outputs.at(index)->type.dtype, std::move(dims));
  return output;
}

bool Operator::is_shape_operand(size_t input) const {
  return std::find(shape_operands.begin(), shape_operands.end(), input) != shape_operands.end();
}

void OperatorSet::add(Operator op) {
  const std::string name = op.name;
  if (!operators_.emplace(name, std::move(op)).second) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "operator {} is defined twice", name);
  }
}

const Operator* OperatorSet::find(std::string_view name) const {
  const auto found = operators_.find(name);
  return found != operators_.end() ? &found->second : nullptr;
}

const Operator& OperatorSet::at(std::string_view name) const {
  const Operator* op = find(name);
  if (op == nullptr) {
    fail(TENON_ERROR_UNSUPPORTED, "operator {} is unknown", name);
  }
  return *op;
}

Operator& OperatorSet::at(std::string_view name) {
  return const_cast<Operator&>(std::as_const(*this).at(name));
}

}  // namespace tenon
