// The limits list only what OpenVINO gets right. Its CPU device narrows int64 to 32 bits, computes
// much of int32 in float32, and saturates bytes; so int32 serves only for indices, and bytes are
// only moved and converted. A product with 4-bit weights of an odd size crashes it, and its
// SoftPlus loses the tail. Many of its kernels lose a NaN, which is put back here.
#include "webnn/openvino/operators.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "webnn/openvino/nodes.hpp"

namespace tenon::delegate::openvino {
namespace {

// Element by element.

template <class Op>
Value unary(const Arguments& call) {
  return make<Op>(call[0]);
}

template <class Op>
Value mended(const Arguments& call) {
  return keeping_nan(call[0], make<Op>(call[0]));
}

template <class Op>
Value binary(const Arguments& call) {
  return make<Op>(call[0], call[1]);
}

template <class Op>
Value swapped(const Arguments& call) {
  return make<Op>(call[1], call[0]);
}

template <class Op>
Value extreme_of_two(const Arguments& call) {
  return keeping_nan(call[0], keeping_nan(call[1], binary<Op>(call)));
}

Value truth(const Value& bytes) {
  return convert(bytes, ov::element::boolean);
}

template <Value (*kTest)(const Arguments&)>
Value as_bytes(const Arguments& call) {
  return convert(kTest(call), ov::element::u8);
}

template <class Op>
Value connective(const Arguments& call) {
  return convert(make<Op>(truth(call[0]), truth(call[1])), ov::element::u8);
}

Value logical_not(const Arguments& call) {
  return make<v1::LogicalNot>(truth(call[0]));
}

Value where(const Arguments& call) {
  return select(truth(call[0]), call[1], call[2]);
}

Value identity(const Arguments& call) {
  return call[0];
}

Value multiply(const Arguments& call) {
  for (const size_t side : {0, 1}) {
    if (const auto* factors = ov::as_type<v0::Constant>(call[side].get_node())) {
      return times_constant(call[1 - side], call[side], factors->cast_vector<float>());
    }
  }
  return binary<v1::Multiply>(call);
}

Value reciprocal(const Arguments& call) {
  return divide(like(call[0], 1), call[0]);
}

Value round_even(const Value& x) {
  return make<v5::Round>(x, v5::Round::RoundMode::HALF_TO_EVEN);
}

/// Inside a graph OpenVINO keeps float16 values in float32, so a Convert alone would not round.
Value rounded_to_half(const Value& x) {
  constexpr double kLeastNormal = 0x1p-14;
  constexpr double kLargest = 65504;
  constexpr double kMantissaBits = 10;
  const Value size = make<v0::Clamp>(make<v0::Abs>(x), kLeastNormal, kLargest);
  const Value exponent = make<v0::Floor>(times(make<v0::Log>(size), std::numbers::log2e));
  const Value step =
      make<v1::Power>(like(x, 2), make<v1::Subtract>(exponent, like(x, kMantissaBits)));
  const Value y = make<v1::Multiply>(round_even(divide(x, step)), step);
  return select(greater(make<v0::Abs>(y), like(x, kLargest)), times(y, HUGE_VAL), y);
}

Value cast(const Arguments& call) {
  const bool rounds =
      call.inputs[0].dtype == DType::kFloat32 && call.result.dtype == DType::kFloat16;
  return convert(rounds ? rounded_to_half(call[0]) : call[0], element_type(call.result.dtype));
}

/// OpenVINO takes a square root for an exponent of a half, which differs at -0 and minus infinity.
Value power(const Arguments& call) {
  const Value is_root = make<v1::Equal>(make<v0::Abs>(call[1]), like(call[1], 0.5));
  const Value size = make<v0::Abs>(call[0]);
  const Value is_end = make<v1::LogicalOr>(make<v1::Equal>(size, like(size, 0)),
                                           make<v1::Equal>(size, like(size, HUGE_VAL)));
  return make<v1::Power>(select(make<v1::LogicalAnd>(is_root, is_end), size, call[0]), call[1]);
}

/// OpenVINO overflows on the way to a large result.
Value gelu(const Arguments& call) {
  constexpr double kIsItsOwnGelu = 16;
  return select(lesser(call[0], like(call[0], kIsItsOwnGelu)), make<v7::Gelu>(call[0]), call[0]);
}

/// A comparison with NaN is false, so it passes through.
Value clamp(const Value& x, double low, double high) {
  Value y = x;
  if (low > -HUGE_VAL) {
    y = select(lesser(y, like(x, low)), like(x, low), y);
  }
  if (high < HUGE_VAL) {
    y = select(greater(y, like(x, high)), like(x, high), y);
  }
  return y;
}

Value hard_sigmoid(const Value& x, double alpha, double beta) {
  return clamp(make<v1::Add>(times(x, alpha), like(x, beta)), 0, 1);
}

Value leaky(const Value& x, const Value& slope) {
  return select(lesser(x, like(x, 0)), make<v1::Multiply>(x, slope), x);
}

Value elu(const Arguments& call) {
  return keeping_nan(call[0], make<v0::Elu>(call[0], call.options.alpha));
}

Value quantize(const Arguments& call) {
  const ov::element::Type real = call[0].get_element_type();
  const double low = call.result.dtype == DType::kInt8 ? INT8_MIN : 0;
  const Value y = make<v1::Add>(round_even(divide(call[0], call[1])), convert(call[2], real));
  return convert(select(is_nan(y), like(y, 0), clamp(y, low, low + UINT8_MAX)),
                 element_type(call.result.dtype));
}

Value dequantize(const Arguments& call) {
  const ov::element::Type real = call[1].get_element_type();
  return make<v1::Multiply>(make<v1::Subtract>(convert(call[0], real), convert(call[2], real)),
                            call[1]);
}

// Reductions.

/// The maximum that `maximum_of` takes, with the two results that it gets wrong: it passes over
/// NaN, and starts from the lowest finite number.
template <class Maximum>
Value exact_maximum(const Value& x, Maximum maximum_of) {
  const Value lowest = like(x, -HUGE_VAL);
  const Value ranks =
      select(is_nan(x), like(x, 2), select(greater(x, lowest), like(x, 1), like(x, 0)));
  const Value rank = maximum_of(ranks);
  return select(greater(rank, like(x, 1)), like(x, std::nan("")),
                select(lesser(rank, like(x, 1)), lowest, maximum_of(x)));
}

Value maximum_over(const Value& x, const Ints& axes, bool keep) {
  return exact_maximum(x, [&](const Value& y) { return make<v1::ReduceMax>(y, list(axes), keep); });
}

template <class Op>
Value reduced(const Arguments& call, const Value& x) {
  const Options& options = call.options;
  return options.axes.empty() ? x : make<Op>(x, list(options.axes), options.keep_dimensions);
}

template <class Op>
Value reduction(const Arguments& call) {
  return reduced<Op>(call, call[0]);
}

Value sum_of_squares(const Arguments& call) {
  return reduced<v1::ReduceSum>(call, make<v1::Multiply>(call[0], call[0]));
}

/// With a sign of -1, the minimum.
template <int kSign>
Value reduce_extreme(const Arguments& call) {
  const Options& options = call.options;
  if (options.axes.empty()) {
    return call[0];
  }
  return times(maximum_over(times(call[0], kSign), options.axes, options.keep_dimensions), kSign);
}

/// The first position that holds the extreme, or NaN. TopK orders neither ties nor NaN so.
template <int kSign>
Value arg_extreme(const Arguments& call) {
  const Ints axes{call.options.axis};
  const Value x = times(call[0], kSign);
  const Value wins =
      make<v1::LogicalOr>(make<v1::Equal>(x, maximum_over(x, axes, true)), is_nan(x));
  const Value numbers = positions(call, axes[0]);
  const Value beyond = like(numbers, call.inputs[0].shape[axes[0]]);
  return make<v1::ReduceMin>(select(wins, numbers, beyond), list(axes),
                             call.options.keep_dimensions);
}

Value cumulative_sum(const Arguments& call) {
  return make<v0::CumSum>(call[0], axis_of(call), call.options.exclusive, call.options.reversed);
}

/// A row is NaN unless its maximum is finite.
Value softmax(const Arguments& call) {
  const Value& x = call[0];
  const Value highest =
      make<v1::ReduceMax>(select(is_nan(x), like(x, HUGE_VAL), x), list({call.options.axis}), true);
  return select(lesser(make<v0::Abs>(highest), like(x, HUGE_VAL)),
                make<v8::Softmax>(x, call.options.axis), like(x, std::nan("")));
}

// Layers.

Value gemm(const Arguments& call) {
  const Options& options = call.options;
  const Value product = times(
      make<v0::MatMul>(call[0], call[1], options.a_transpose, options.b_transpose), options.alpha);
  return call.values.size() > 2 ? make<v1::Add>(product, times(call[2], options.beta)) : product;
}

template <class Vector>
Vector as(const Ints& values) {
  return Vector(values.begin(), values.end());
}

template <class Plain, class Grouped, class... Extra>
Value convolve(const Arguments& call, const Extra&... extra) {
  const Options& options = call.options;
  const auto strides = as<ov::Strides>(options.strides);
  const auto before = as<ov::CoordinateDiff>(options.beginning_padding);
  const auto after = as<ov::CoordinateDiff>(options.ending_padding);
  const auto dilations = as<ov::Strides>(options.dilations);
  Ints grouped = call.inputs[1].shape;
  grouped[0] /= options.groups;
  grouped.insert(grouped.begin(), options.groups);
  const Value y = options.groups == 1
                      ? make<Plain>(call[0], call[1], strides, before, after, dilations, extra...)
                      : make<Grouped>(call[0], reshape(call[1], grouped), strides, before, after,
                                      dilations, extra...);
  return call.values.size() > 2 ? make<v1::Add>(y, along(call[2], 1, 4)) : y;
}

Value convolve_transposed(const Arguments& call) {
  return convolve<v1::ConvolutionBackpropData, v1::GroupConvolutionBackpropData>(
      call, PadType::EXPLICIT, as<ov::CoordinateDiff>(call.options.output_padding));
}

template <class Op, class... Extra>
Value pool(const Value& x, const Options& options, const Extra&... extra) {
  return make<Op>(x, as<ov::Strides>(options.strides), as<ov::Strides>(options.dilations),
                  as<ov::Shape>(options.beginning_padding), as<ov::Shape>(options.ending_padding),
                  as<ov::Shape>(options.window_dimensions), extra...);
}

Value max_pool(const Arguments& call) {
  return exact_maximum(call[0], [&](const Value& x) { return pool<v8::MaxPool>(x, call.options); });
}

Value average_pool(const Arguments& call) {
  return pool<v16::AvgPool>(call[0], call.options, true);
}

Value l2_pool(const Arguments& call) {
  const Value mean = pool<v16::AvgPool>(make<v1::Multiply>(call[0], call[0]), call.options, false);
  return make<v0::Sqrt>(times(mean, element_count(call.options.window_dimensions)));
}

Value resample(const Arguments& call) {
  using Interpolate = v11::Interpolate;
  Interpolate::InterpolateAttrs attributes;
  attributes.mode = call.options.mode == "linear" ? Interpolate::InterpolateMode::LINEAR_ONNX
                                                  : Interpolate::InterpolateMode::NEAREST;
  const Ints& axes = call.options.axes;
  const Ints sizes{call.result.shape[axes[0]], call.result.shape[axes[1]]};
  return make<Interpolate>(call[0], list(sizes), list(axes), attributes);
}

Value standardised(const Arguments& call, const Ints& axes) {
  return make<v6::MVN>(call[0], list(axes), true, static_cast<float>(call.options.epsilon),
                       MVNEpsMode::INSIDE_SQRT);
}

Value layer_norm(const Arguments& call) {
  const Value scaled = make<v1::Multiply>(standardised(call, call.options.axes), call[1]);
  return call.values.size() > 2 ? make<v1::Add>(scaled, call[2]) : scaled;
}

Value instance_norm(const Arguments& call) {
  return make<v1::Add>(make<v1::Multiply>(standardised(call, {2, 3}), along(call[1], 1, 4)),
                       along(call[2], 1, 4));
}

Value batch_norm(const Arguments& call) {
  const auto parameter = [&call](size_t input) {
    return along(call[input], call.options.axis, call.result.rank());
  };
  const Value spread =
      make<v0::Sqrt>(make<v1::Add>(parameter(2), like(call[0], call.options.epsilon)));
  const Value centred = make<v1::Subtract>(call[0], parameter(1));
  return make<v1::Add>(make<v1::Multiply>(centred, divide(parameter(3), spread)), parameter(4));
}

// Movement.

Value expand(const Arguments& call) {
  const Ints& shape = call.result.shape;
  return call.inputs[0].shape == shape ? call[0] : make<v3::Broadcast>(call[0], list(shape));
}

Value tile(const Arguments& call) {
  Ints repetitions = call.result.shape;
  for (size_t axis = 0; axis < repetitions.size(); ++axis) {
    repetitions[axis] /= call.inputs[0].shape[axis];
  }
  return repetitions.empty() ? call[0] : make<v0::Tile>(call[0], list(repetitions));
}

Value transpose(const Arguments& call) {
  const Ints& order = call.options.permutation;
  return order.empty() ? call[0] : make<v1::Transpose>(call[0], list(order));
}

/// Not a Slice: OpenVINO drops one that feeds a GatherElements, even where it is needed.
Value slice(const Arguments& call) {
  const Options& options = call.options;
  Ints ends = options.starts;
  std::transform(ends.begin(), ends.end(), options.sizes.begin(), ends.begin(), std::plus<>());
  const Ints no_mask(ends.size(), 0);
  return ends.empty() ? call[0]
                      : make<v1::StridedSlice>(call[0], list(options.starts), list(ends),
                                               list(options.strides), no_mask, no_mask);
}

Value reverse(const Arguments& call) {
  const Ints& axes = call.options.axes;
  const Value minus_one = list(Ints(axes.size(), -1));
  return axes.empty() ? call[0]
                      : make<v8::Slice>(call[0], minus_one, list(Ints(axes.size(), INT32_MIN)),
                                        minus_one, list(axes));
}

Value pad(const Arguments& call) {
  const Options& options = call.options;
  const PadMode other = options.mode == "edge" ? PadMode::EDGE : PadMode::REFLECT;
  if (call.inputs[0].shape == call.result.shape) {
    return call[0];
  }
  return make<v12::Pad>(call[0], list(options.beginning_padding), list(options.ending_padding),
                        like(call[0], options.value),
                        options.mode == "constant" ? PadMode::CONSTANT : other);
}

Value triangular(const Arguments& call) {
  const int64_t last = call.result.rank() - 1;
  const Ints& shape = call.result.shape;
  const Value above = make<v1::Subtract>(positions(call, last), positions(call, last - 1));
  const Value diagonal =
      like(above, std::clamp(call.options.diagonal, -shape[last - 1], shape[last]));
  const Value dropped = call.options.upper ? lesser(above, diagonal) : greater(above, diagonal);
  return select(dropped, like(call[0], 0), call[0]);
}

using enum DType;
using Of = const Arguments&;

constexpr TypeSet kReal{kFloat32, kFloat16};
constexpr TypeSet kTruth{kUint8};
constexpr TypeSet kBytes{kInt8, kUint8};
constexpr TypeSet kStored{kFloat32, kFloat16, kInt8, kUint8};
constexpr TypeSet kStoredOrIndex{kFloat32, kFloat16, kInt8, kUint8, kInt32};

constexpr Limits kArithmetic{kReal, kReal};
constexpr Limits kComparison{kStored, kTruth};
constexpr Limits kLogic{kTruth, kTruth};
constexpr Limits kMovement{kStored, kStored};
constexpr Limits kImages{kReal, kReal, 4, 4};
constexpr Limits kLayer{kReal, kReal, 1, 5};

using Operators = std::map<std::string_view, Operator>;

Operators elementwise_operators() {
  return {
      {"abs", {kArithmetic, unary<v0::Abs>}},
      {"add", {kArithmetic, binary<v1::Add>}},
      {"cast", {{kStoredOrIndex, kStoredOrIndex}, cast}},
      {"ceil", {kArithmetic, unary<v0::Ceiling>}},
      {"clamp",
       {kArithmetic,
        [](Of call) { return clamp(call[0], call.options.min_value, call.options.max_value); }}},
      {"cos", {kArithmetic, unary<v0::Cos>}},
      {"dequantizeLinear", {{kBytes, kReal}, dequantize}},
      {"div", {kArithmetic, [](Of call) { return divide(call[0], call[1]); }}},
      {"elu", {kArithmetic, elu}},
      {"equal", {kComparison, as_bytes<binary<v1::Equal>>}},
      {"erf", {kArithmetic, mended<v0::Erf>}},
      {"exp", {kArithmetic, mended<v0::Exp>}},
      {"floor", {kArithmetic, unary<v0::Floor>}},
      {"gelu", {kArithmetic, gelu}},
      {"greater", {kComparison, as_bytes<swapped<v1::Less>>}},
      {"greaterOrEqual", {kComparison, as_bytes<swapped<v1::LessEqual>>}},
      {"hardSigmoid",
       {kArithmetic,
        [](Of call) { return hard_sigmoid(call[0], call.options.alpha, call.options.beta); }}},
      {"hardSwish", {kArithmetic, mended<v4::HSwish>}},
      {"isInfinite", {{kReal, kTruth}, as_bytes<unary<v10::IsInf>>}},
      {"isNaN", {{kReal, kTruth}, as_bytes<unary<v10::IsNaN>>}},
      {"leakyRelu",
       {kArithmetic, [](Of call) { return leaky(call[0], like(call[0], call.options.alpha)); }}},
      {"lesser", {kComparison, as_bytes<binary<v1::Less>>}},
      {"lesserOrEqual", {kComparison, as_bytes<binary<v1::LessEqual>>}},
      {"log", {kArithmetic, mended<v0::Log>}},
      {"logicalAnd", {kLogic, connective<v1::LogicalAnd>}},
      {"logicalNot", {kLogic, as_bytes<logical_not>}},
      {"logicalOr", {kLogic, connective<v1::LogicalOr>}},
      {"logicalXor", {kLogic, connective<v1::LogicalXor>}},
      {"max", {kArithmetic, extreme_of_two<v1::Maximum>}},
      {"min", {kArithmetic, extreme_of_two<v1::Minimum>}},
      {"mul", {kArithmetic, multiply}},
      {"neg", {kArithmetic, unary<v0::Negative>}},
      {"notEqual", {kComparison, as_bytes<binary<v1::NotEqual>>}},
      {"pow", {kArithmetic, power}},
      {"prelu", {kArithmetic, [](Of call) { return leaky(call[0], call[1]); }}},
      {"quantizeLinear", {{{kFloat32}, kBytes}, quantize}},
      {"reciprocal", {kArithmetic, reciprocal}},
      {"relu", {kArithmetic, mended<v0::Relu>}},
      {"roundEven", {kArithmetic, [](Of call) { return round_even(call[0]); }}},
      {"sigmoid", {kArithmetic, mended<v0::Sigmoid>}},
      {"sign", {kArithmetic, mended<v0::Sign>}},
      {"sin", {kArithmetic, unary<v0::Sin>}},
      {"softsign", {kArithmetic, unary<v9::SoftSign>}},
      {"sqrt", {kArithmetic, unary<v0::Sqrt>}},
      {"sub", {kArithmetic, binary<v1::Subtract>}},
      {"tan", {kArithmetic, unary<v0::Tan>}},
      {"tanh", {kArithmetic, mended<v0::Tanh>}},
      {"where", {kMovement, where}},
  };
}

Operators layer_operators() {
  return {
      {"argMax", {{kReal, {kInt32}}, arg_extreme<1>}},
      {"argMin", {{kReal, {kInt32}}, arg_extreme<-1>}},
      {"averagePool2d", {kImages, average_pool}},
      {"batchNormalization", {kLayer, batch_norm}},
      {"conv2d", {kImages, convolve<v1::Convolution, v1::GroupConvolution>}},
      {"convTranspose2d", {kImages, convolve_transposed}},
      {"cumulativeSum", {kArithmetic, cumulative_sum}},
      {"gemm", {kLayer, gemm}},
      {"instanceNormalization", {kImages, instance_norm}},
      {"l2Pool2d", {kImages, l2_pool}},
      {"layerNormalization", {kLayer, layer_norm}},
      {"matmul", {{kReal, kReal, 2, 6}, binary<v0::MatMul>}},
      {"maxPool2d", {kImages, max_pool}},
      {"reduceL1",
       {kArithmetic, [](Of call) { return reduced<v1::ReduceSum>(call, unary<v0::Abs>(call)); }}},
      {"reduceL2", {kArithmetic, [](Of call) { return make<v0::Sqrt>(sum_of_squares(call)); }}},
      {"reduceMax", {kArithmetic, reduce_extreme<1>}},
      {"reduceMean", {kArithmetic, reduction<v1::ReduceMean>}},
      {"reduceMin", {kArithmetic, reduce_extreme<-1>}},
      {"reduceProduct", {kArithmetic, reduction<v1::ReduceProd>}},
      {"reduceSum", {kArithmetic, reduction<v1::ReduceSum>}},
      {"reduceSumSquare", {kArithmetic, sum_of_squares}},
      {"resample2d", {kImages, resample}},
      {"softmax", {kLayer, softmax}},
  };
}

Operators movement_operators() {
  return {
      {"concat",
       {kMovement, [](Of call) { return make<v0::Concat>(call.values, call.options.axis); }}},
      {"constant", {{kStoredOrIndex, kStoredOrIndex}}},
      {"expand", {kMovement, expand}},
      {"gather",
       {kMovement, [](Of call) { return make<v8::Gather>(call[0], call[1], axis_of(call)); }}},
      {"gatherElements",
       {kMovement,
        [](Of call) { return make<v6::GatherElements>(call[0], call[1], call.options.axis); }}},
      {"gatherND", {kMovement, binary<v8::GatherND>}},
      {"identity", {kMovement, identity}},
      {"input", {kMovement}},
      {"output", {kMovement}},
      {"pad", {kMovement, pad}},
      {"reshape", {kMovement, [](Of call) { return reshape(call[0], call.result.shape); }}},
      {"reverse", {kMovement, reverse}},
      {"scatterElements",
       {kMovement,
        [](Of call) {
          return make<v12::ScatterElementsUpdate>(call[0], call[1], call[2], axis_of(call));
        }}},
      {"scatterND",
       {kMovement, [](Of call) { return make<v3::ScatterNDUpdate>(call[0], call[1], call[2]); }}},
      {"slice", {kMovement, slice}},
      {"tile", {kMovement, tile}},
      {"transpose", {kMovement, transpose}},
      {"triangular", {kMovement, triangular}},
  };
}

}  // namespace

const Operator* find_operator(std::string_view op) {
  // Never freed: a session may compile while static objects are destroyed.
  static const Operators* const table = [] {
    auto* all = new Operators(elementwise_operators());
    all->merge(layer_operators());
    all->merge(movement_operators());
    return all;
  }();
  const auto found = table->find(op);
  return found != table->end() ? &found->second : nullptr;
}

ov::element::Type element_type(DType dtype) {
  switch (dtype) {
    case kFloat32:
      return ov::element::f32;
    case kFloat16:
      return ov::element::f16;
    case kInt32:
      return ov::element::i32;
    case kInt8:
      return ov::element::i8;
    case kUint8:
      return ov::element::u8;
    default:
      throw Error(TENON_ERROR_INTERNAL, "no limit allows " + std::string(name_of(dtype)));
  }
}

}  // namespace tenon::delegate::openvino
