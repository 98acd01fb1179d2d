#include "ops/support/rules.hpp"

#include <algorithm>

namespace tenon {
namespace {

struct Verdict {
  bool fits;
  const char* expected;
};

Verdict judge(DType dtype, Types allowed) {
  switch (allowed) {
    case Types::kNumeric:
      return {is_float(dtype) || is_integer(dtype), "a numeric type"};
    case Types::kFloat:
      return {is_float(dtype), "a floating-point type"};
    case Types::kInteger:
      return {is_integer(dtype), "an integer type"};
    case Types::kIndex:
      return {dtype == DType::kInt32 || dtype == DType::kInt64, "int32 or int64"};
    case Types::kBool:
      return {dtype == DType::kBool, "bool"};
    default:
      return {true, "any type"};
  }
}

bool has_ranked_input(const Inference& node, size_t input) {
  return node.has_input(input) && node.has_shape(input);
}

[[noreturn]] void refuse_shape(const Inference& node, size_t input, const std::string& expected) {
  fail(TENON_ERROR_INVALID_MODEL, "input {} has shape {}, but must {}", input,
       to_string(node.shape(input)), expected);
}

}  // namespace

void require_type(const Inference& node, size_t input, Types allowed) {
  if (node.has_input(input)) {
    const auto [fits, expected] = judge(node.dtype(input), allowed);
    require(fits, "input {} is {}, but must be {}", input, name_of(node.dtype(input)), expected);
  }
}

void require_type(const Inference& node, size_t input, DType dtype) {
  if (node.has_input(input)) {
    require(node.dtype(input) == dtype, "input {} is {}, but must be {}", input,
            name_of(node.dtype(input)), name_of(dtype));
  }
}

void require_same_type(const Inference& node, std::initializer_list<size_t> inputs) {
  const size_t first = *inputs.begin();
  for (const size_t input : inputs) {
    if (node.has_input(first) && node.has_input(input)) {
      require(node.dtype(input) == node.dtype(first),
              "inputs {} and {} must have the same type, but are {} and {}", first, input,
              name_of(node.dtype(first)), name_of(node.dtype(input)));
    }
  }
}

void require_rank(const Inference& node, size_t input, int64_t rank) {
  if (has_ranked_input(node, input) && node.rank(input) != rank) {
    refuse_shape(node, input, fmt::format("have rank {}", rank));
  }
}

void require_least_rank(const Inference& node, size_t input, int64_t rank) {
  if (has_ranked_input(node, input) && node.rank(input) < rank) {
    refuse_shape(node, input, fmt::format("have rank {} or more", rank));
  }
}

void require_scalar(const Inference& node, size_t input) {
  if (has_ranked_input(node, input) && differ(product(node.shape(input)), 1)) {
    refuse_shape(node, input, "have one element");
  }
}

void require_broadcasts_to(const Inference& node, size_t input, const Shape& shape) {
  if (has_ranked_input(node, input) && !may_broadcast(node.shape(input), shape)) {
    refuse_shape(node, input, "broadcast to " + to_string(shape));
  }
}

bool may_broadcast(const Shape& from, const Shape& to) {
  const auto may_fit = [](const Dim& own, const Dim& wanted) {
    return !differ(own, 1) || !differ(own, wanted);
  };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), may_fit);
}

Rule same_types(Types allowed, DType output) {
  return [allowed, output](Inference& node) {
    require_type(node, 0, allowed);
    for (size_t input = 1; input < node.input_count(); ++input) {
      require_same_type(node, {0, input});
    }
    for (size_t index = 0; output != DType::kUndefined && index < node.output_count(); ++index) {
      node.set_dtype(index, output);
    }
  };
}

Rule data_and_indices(Types allowed) {
  return [allowed](Inference& node) {
    require_type(node, 0, allowed);
    for (size_t input = 1; input < node.input_count(); ++input) {
      require_type(node, input, Types::kIndex);
    }
  };
}

void broadcast_shapes(Inference& node) {
  Shape shape = node.has_input(1) ? broadcast(node.shape(0), node.shape(1)) : node.shape(0);
  for (size_t input = 2; input < node.input_count(); ++input) {
    if (node.has_input(input)) {
      shape = broadcast(shape, node.shape(input));
    }
  }
  node.set_shape(0, std::move(shape));
}

DType dtype_attribute(const Attributes& attributes, std::string_view name) {
  const int64_t number = attributes.integer(name);
  if (number < 0 || number >= std::ssize(kDTypeInfo) || kDTypeInfo[number].bits == 0) {
    fail(TENON_ERROR_UNSUPPORTED, "attribute '{}' is {}, which is no numeric element type", name,
         number);
  }
  return static_cast<DType>(number);
}

Shape unknown_shape(int64_t rank) {
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(Dim::unknown());
  }
  return shape;
}

std::optional<std::vector<Dim>> elements_or_unknown(const Inference& node, size_t input) {
  if (auto elements = node.elements(input)) {
    return elements;
  }
  const std::optional<Ints> dims = node.input(input).type.static_dims();
  if (!dims || checked_element_count(*dims) > kMaxTrackedElements) {
    return std::nullopt;
  }
  return unknown_shape(element_count(*dims));
}

std::optional<Shape> shape_operand(const Inference& node, size_t input) {
  require_rank(node, input, 1);
  std::optional<Shape> sizes = elements_or_unknown(node, input);
  for (size_t i = 0; sizes && i < sizes->size(); ++i) {
    require_size((*sizes)[i], "a size");
  }
  return sizes;
}

std::optional<Ints> optional_list(const Inference& node, size_t input) {
  if (!node.has_input(input)) {
    return Ints{};
  }
  const auto elements = elements_or_unknown(node, input);
  return elements ? to_integers(*elements) : std::nullopt;
}

void require_at_most(const Dim& size, const Dim& limit, const char* what) {
  if ((limit - size).range().high < 0) {
    fail(TENON_ERROR_INVALID_MODEL, "{} is {}, but can be at most {}", what, to_string(size),
         to_string(limit));
  }
}

void require_size(const Dim& size, const char* what) {
  if (size.range().high < 0) {
    fail(TENON_ERROR_INVALID_MODEL, "{} is {}, but cannot be negative", what, to_string(size));
  }
}

}  // namespace tenon
