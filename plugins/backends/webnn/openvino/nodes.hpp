// Small pieces of OpenVINO graphs, from which the operators are put together.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <openvino/op/ops.hpp>
#include <set>
#include <span>

#include "webnn/openvino/operators.hpp"

namespace tenon::delegate::openvino {

using namespace ov::op;

template <class Op, class... Parameters>
Value make(const Parameters&... parameters) {
  return Value(std::shared_ptr<ov::Node>(new Op(parameters...)), 0);
}

inline Value convert(const Value& x, const ov::element::Type& type) {
  return x.get_element_type() == type ? x : make<v0::Convert>(x, type);
}

inline Value list(const Ints& values) {
  return make<v0::Constant>(ov::element::i64, ov::Shape{values.size()},
                            static_cast<const void*>(values.data()));
}

inline Value scalar(const ov::element::Type& type, double number) {
  const auto value = static_cast<float>(number);
  return convert(
      make<v0::Constant>(ov::element::f32, ov::Shape{}, static_cast<const void*>(&value)), type);
}

inline Value like(const Value& x, double number) {
  return scalar(x.get_element_type(), number);
}

inline Value axis_of(const Arguments& call) {
  return scalar(ov::element::i32, call.options.axis);
}

inline Value reshape(const Value& x, const Ints& shape) {
  return make<v1::Reshape>(x, list(shape), false);
}

/// A vector that broadcasts along one axis of a tensor of this rank.
inline Value along(const Value& vector, int64_t axis, int64_t rank) {
  Ints shape(rank, 1);
  shape[axis] = -1;
  return reshape(vector, shape);
}

/// 0, 1, 2 and so on along one axis of the first input.
inline Value positions(const Arguments& call, int64_t axis) {
  Ints numbers(call.inputs[0].shape[axis]);
  std::iota(numbers.begin(), numbers.end(), 0);
  return along(convert(list(numbers), ov::element::i32), axis, call.inputs[0].rank());
}

inline Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  return make<v1::Select>(condition, if_true, if_false);
}

inline bool depends_on_an_input(const Value& value) {
  std::vector<const ov::Node*> open{value.get_node()};
  std::set<const ov::Node*> seen;
  while (!open.empty() && !ov::is_type<v0::Parameter>(open.back())) {
    const ov::Node* node = open.back();
    open.pop_back();
    if (seen.insert(node).second) {
      for (size_t input = 0; input < node->get_input_size(); ++input) {
        open.push_back(node->get_input_node_ptr(input));
      }
    }
  }
  return !open.empty();
}

/// Unless it is marked, OpenVINO multiplies by the reciprocal, and so rounds twice. But a marked
/// division of a constant can come out inverted.
inline Value divide(const Value& a, const Value& b) {
  Value quotient = make<v1::Divide>(a, b);
  if (depends_on_an_input(a)) {
    quotient.get_node()->get_rt_info()["nonconvertable_divide_0"] = true;
  }
  return quotient;
}

inline Value lesser(const Value& a, const Value& b) {
  return make<v1::Less>(a, b);
}

/// OpenVINO's own Greater and GreaterEqual are true for NaN.
inline Value greater(const Value& a, const Value& b) {
  return lesser(b, a);
}

inline Value is_nan(const Value& x) {
  return make<v1::NotEqual>(x, x);
}

/// `y`, but NaN where `x` is.
inline Value keeping_nan(const Value& x, const Value& y) {
  return select(is_nan(x), x, y);
}

/// OpenVINO moves a constant factor into the weights of the product that it alone reads. There an
/// infinite one would make the sum NaN, so x is given a second reader.
inline Value times_constant(const Value& x, const Value& factors, std::span<const float> values) {
  const Value y = make<v1::Multiply>(x, factors);
  const auto is_infinite = [](float value) { return std::isinf(value); };
  return std::any_of(values.begin(), values.end(), is_infinite) ? keeping_nan(x, y) : y;
}

inline Value times(const Value& x, double factor) {
  return factor == 1 ? x
                     : times_constant(x, like(x, factor), std::array{static_cast<float>(factor)});
}

}  // namespace tenon::delegate::openvino
