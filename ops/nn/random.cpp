// The operators that draw random numbers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

/// SplitMix64. The distributions of <random> differ from one standard library to the next.
class RandomSource {
 public:
  /// A node with a `seed` draws the same numbers in every call.
  explicit RandomSource(const Call& call) : state_(call.seed()) {
    if (const AttributeValue* seed = call.attributes().find("seed")) {
      const float* real = std::get_if<float>(seed);
      state_ = real != nullptr ? std::bit_cast<uint32_t>(*real) : std::get<int64_t>(*seed);
    }
    // Scrambled, since seeds that are one step apart would give the same series but for a shift.
    state_ = next();
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

  /// By the Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  uint64_t next() {
    state_ += 0x9e3779b97f4a7c15;
    uint64_t bits = state_;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  uint64_t state_;
};

void random_normal(const Call& call) {
  const double mean = call.attributes().real("mean");
  const double scale = call.attributes().real("scale");
  RandomSource source(call);
  std::vector<double> y(call.output().size());
  std::generate(y.begin(), y.end(), [&] { return mean + scale * source.normal(); });
  narrow(y, call.output());
}

void random_uniform(const Call& call) {
  const double low = call.attributes().real("low");
  const double width = call.attributes().real("high") - low;
  RandomSource source(call);
  std::vector<double> y(call.output().size());
  std::generate(y.begin(), y.end(), [&] { return low + width * source.uniform(); });
  narrow(y, call.output());
}

/// That of the `dtype` attribute, or else of the input.
DType drawn_type(const Inference& node) {
  return node.attributes().has("dtype") ? dtype_attribute(node.attributes(), "dtype")
                                        : node.dtype(0);
}

void drawn_float_types(Inference& node) {
  const DType dtype = drawn_type(node);
  require(is_float(dtype), "the output would be {}, but must be a floating-point type",
          name_of(dtype));
  node.set_dtype(0, dtype);
}

void shape_from_attribute(Inference& node) {
  const Ints& dims = node.attributes().integers("shape");
  checked_element_count(dims);
  node.set_shape(0, to_shape(dims));
}

/// Adds the operator that is given a shape, and the one that takes its input's.
void add_distribution(OperatorSet& operators, const std::string& name,
                      std::vector<AttributeSpec> parameters, void (*kernel)(const Call&)) {
  parameters.push_back(optional_attribute<float>("seed"));
  Operator like{
      .name = name + "Like",
      .attributes = std::move(parameters),
      .traits = kRandom,
      .types = drawn_float_types,
      .kernel = kernel,
  };
  Operator shaped = like;
  shaped.name = name;
  shaped.inputs = {0};
  shaped.attributes.push_back(required_attribute<Ints>("shape"));
  shaped.attributes.push_back({"dtype", static_cast<int64_t>(DType::kFloat32)});
  shaped.shapes = shape_from_attribute;
  like.attributes.push_back(optional_attribute<int64_t>("dtype"));
  operators.add(std::move(shaped));
  operators.add(std::move(like));
}

void bernoulli_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  node.set_dtype(0, drawn_type(node));
}

void bernoulli(const Call& call) {
  RandomSource source(call);
  std::vector<double> values = widen<double>(call.input(0));
  for (double& value : values) {
    value = source.uniform() < value ? 1 : 0;
  }
  narrow(values, call.output());
}

void multinomial_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  const DType dtype = drawn_type(node);
  require(dtype == DType::kInt32 || dtype == DType::kInt64,
          "the output would be {}, but must be int32 or int64", name_of(dtype));
  node.set_dtype(0, dtype);
}

void multinomial_shapes(Inference& node) {
  const Shape logits = shape_of_rank(node, 0, 2);
  require(logits[1] != 0, "there is no class to draw");
  node.set_shape(0, {logits[0], positive_attribute(node.attributes(), "sample_size")});
}

void multinomial(const Call& call) {
  RandomSource source(call);
  std::vector<double> row(call.input(0).dim(1));
  Ints classes;
  for (int64_t batch = 0; batch < call.output().dim(0); ++batch) {
    widen<double>(call.input(0), batch * std::ssize(row), row);
    const double peak = *std::max_element(row.begin(), row.end());
    double total = 0;
    for (double& value : row) {
      total += std::exp(value - peak);
      value = total;
    }
    require(std::isfinite(total), "row {} of the log-probabilities is no distribution", batch);
    for (int64_t sample = 0; sample < call.output().dim(1); ++sample) {
      const auto drawn = std::upper_bound(row.begin(), row.end() - 1, source.uniform() * total);
      classes.push_back(drawn - row.begin());
    }
  }
  narrow(classes, call.output());
}

void dropout_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  require_type(node, 1, Types::kFloat);
  require_type(node, 2, Types::kBool);
  node.set_dtype(1, DType::kBool);
}

void dropout(const Call& call) {
  const bool training = call.has_input(2) && scalar_of<int64_t>(call.input(2)) != 0;
  double ratio = 0;
  if (training) {
    ratio = call.has_input(1) ? scalar_of<double>(call.input(1)) : 0.5;
    require(ratio >= 0 && ratio < 1, "the ratio is {}, but must be in [0, 1)", ratio);
  }
  RandomSource source(call);
  std::vector<double> values = widen<double>(call.input(0));
  Ints kept(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    kept[i] = source.uniform() >= ratio ? 1 : 0;
    values[i] *= kept[i] / (1 - ratio);
  }
  narrow(values, call.output());
  if (call.has_output(1)) {
    narrow(kept, call.output(1));
  }
}

/// Outside training it keeps everything.
Values decompose_dropout(Builder& builder, const Node& node) {
  if (node.input(2) != nullptr && constant_integers(node.input(2)) != Ints{0}) {
    return {};
  }
  Values results{builder.add("Identity", {node.input(0)})};
  if (node.outputs.size() > 1) {
    results.push_back(builder.add(
        "Expand", {scalar(builder, DType::kBool, 1), sizes_of(builder, node.input(0))}));
  }
  return results;
}

}  // namespace

void add_random_operators(OperatorSet& operators) {
  add_distribution(operators, "RandomNormal", {{"mean", 0.0F}, {"scale", 1.0F}}, random_normal);
  add_distribution(operators, "RandomUniform", {{"low", 0.0F}, {"high", 1.0F}}, random_uniform);
  operators.add({
      .name = "Bernoulli",
      .attributes = {optional_attribute<int64_t>("dtype"), optional_attribute<float>("seed")},
      .traits = kRandom,
      .types = bernoulli_types,
      .kernel = bernoulli,
  });
  operators.add({
      .name = "Multinomial",
      .attributes = {{"dtype", static_cast<int64_t>(DType::kInt32)},
                     {"sample_size", 1},
                     optional_attribute<float>("seed")},
      .traits = kRandom | kAnyRank,
      .types = multinomial_types,
      .shapes = multinomial_shapes,
      .kernel = multinomial,
  });
  operators.add({
      .name = "Dropout",
      .inputs = {1, 3},
      .outputs = {1, 2},
      .attributes = {optional_attribute<int64_t>("seed")},
      .traits = kRandom,
      .types = dropout_types,
      .kernel = dropout,
      .decompose = decompose_dropout,
  });
}

}  // namespace tenon
