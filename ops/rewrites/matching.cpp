#include "ops/rewrites/matching.hpp"

#include <cmath>

#include "ops/support/building.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

/// Room for the product of a few constants, each rounded to the type.
double rounding_of_constants(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return 2e-6;
    case DType::kFloat16:
      return 2e-3;
    case DType::kBfloat16:
      return 1e-2;
    default:
      return 1e-15;
  }
}

}  // namespace

const Node* inner_node(const Value* value) {
  return value != nullptr && value->sole_reader() != nullptr ? value->producer : nullptr;
}

const Node* inner_node(const Value* value, std::string_view op) {
  const Node* node = inner_node(value);
  return node != nullptr && node->is(op) ? node : nullptr;
}

std::optional<double> single_number(const Value* value) {
  if (value == nullptr || !value->constant || value->constant->size() != 1) {
    return std::nullopt;
  }
  return scalar_of<double>(value->constant->load());
}

std::optional<double> number_beside(const Value* value, const Value* other) {
  const std::optional<double> number = single_number(value);
  return number && *rank_of(value) <= rank_of(other).value_or(0) ? number : std::nullopt;
}

std::optional<WithNumber> split_number(const Node& node) {
  if (const std::optional<double> number = number_beside(node.input(1), node.input(0))) {
    return WithNumber{node.input(0), *number};
  }
  if (node.is("Add") || node.is("Mul")) {
    if (const std::optional<double> number = number_beside(node.input(0), node.input(1))) {
      return WithNumber{node.input(1), *number};
    }
  }
  return std::nullopt;
}

std::optional<WithNumber> as_scaling(const Node& node) {
  if ((!node.is("Mul") && !node.is("Div")) || !is_float(node.output()->type.dtype)) {
    return std::nullopt;
  }
  std::optional<WithNumber> scaling = split_number(node);
  if (!scaling || scaling->number == 0 || !std::isfinite(scaling->number)) {
    return std::nullopt;
  }
  scaling->number = node.is("Div") ? 1 / scaling->number : scaling->number;
  return scaling;
}

bool is_about(double found, double exact, DType dtype) {
  return std::abs(found - exact) <= rounding_of_constants(dtype) * std::abs(exact);
}

bool is_fusable_float(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBfloat16;
}

std::optional<Dim> last_size(const Value* value) {
  if (rank_of(value).value_or(0) == 0) {
    return std::nullopt;
  }
  return value->type.shape->back();
}

bool is_along_last_axis(const Node& node) {
  const int64_t axis = node.attributes.integer("axis");
  return axis == -1 || axis == rank_of(node.input(0)).value_or(0) - 1;
}

}  // namespace tenon
