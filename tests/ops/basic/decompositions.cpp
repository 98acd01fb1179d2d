// Each decomposition agrees with its operator's kernel, and ends in the primitive operators.
#include <catch2/catch.hpp>

#include <cmath>
#include <limits>
#include <set>

#include "core/graph/inference.hpp"
#include "ops/basic/operators.hpp"
#include "ops/support/building.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

const std::set<std::string> kPrimitives{
    "Add",       "Cast",  "Concat", "Div", "Equal", "Erf",       "Exp",     "Expand",
    "Floor",     "Less",  "Log",    "Max", "Min",   "Mul",       "Reshape", "ReduceMax",
    "ReduceSum", "Slice", "Sqrt",   "Sub", "Tanh",  "Transpose", "Where"};

struct Case {
  std::string op;
  /// A default tensor stands for an input that is left out.
  std::vector<Tensor> inputs;
  Attributes attributes = {};
  size_t output_count = 1;
};

Tensor ramp(Ints dims, DType dtype = DType::kFloat32) {
  std::vector<double> values(element_count(dims));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<double>(i * 7 % 11) - 4;
  }
  return make_tensor(dtype, std::move(dims), values);
}

Tensor awkward_reals(DType dtype = DType::kFloat32) {
  const std::vector<double> values{-100, -7.5, -1, -0.25, -0.0,      0,           1e-4,
                                   0.5,  2,    30, 100,   kInfinity, std::nan("")};
  return make_tensor(dtype, {std::ssize(values)}, values);
}

Tensor list(const Ints& values) {
  return Tensor::list(values);
}

Attribute integer(const char* name, int64_t value) {
  return {name, value};
}

void add_elementwise_cases(std::vector<Case>& cases) {
  for (const char* op :
       {"Abs", "Ceil", "Elu", "Gelu", "Neg", "Reciprocal", "Sigmoid", "Softplus"}) {
    for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
      cases.push_back({op, {awkward_reals(dtype)}});
    }
  }
  cases.push_back({"Gelu", {awkward_reals()}, {{"approximate", std::string("tanh")}}});
  for (const DType dtype : {DType::kInt8, DType::kUint8, DType::kInt64}) {
    cases.push_back({"Abs", {ramp({11}, dtype)}});
    cases.push_back({"Neg", {ramp({11}, dtype)}});
  }
  for (const char* op : {"Greater", "GreaterOrEqual", "LessOrEqual"}) {
    cases.push_back({op, {awkward_reals().reshaped({13, 1}), awkward_reals()}});
  }
  const Tensor truths = make_tensor<int64_t>(DType::kBool, {2}, {0, 1});
  cases.push_back({"Not", {truths}});
  for (const char* op : {"And", "Or", "Xor"}) {
    cases.push_back({op, {truths.reshaped({2, 1}), truths}});
  }
  for (const char* op : {"Max", "Min"}) {
    cases.push_back({op, {ramp({2, 3})}});
    cases.push_back({op, {ramp({2, 3}), ramp({3}), ramp({4, 1, 1})}});
  }
}

void add_shaped_cases(std::vector<Case>& cases, const Tensor& x) {
  for (const char* op : {"ReduceMean", "ReduceMin"}) {
    cases.push_back({op, {x}});
    cases.push_back({op, {x}, {integer("noop_with_empty_axes", 1)}});
    cases.push_back({op, {x, list({-1, 0})}, {integer("keepdims", 0)}});
  }
  for (const int64_t axis : {-1, 0, 2, 3}) {
    cases.push_back({"Flatten", {x}, {integer("axis", axis)}});
  }
  cases.push_back({"PRelu", {x, ramp({5})}});
  cases.push_back({"Identity", {x}});
  cases.push_back({"Squeeze", {x, list({-2})}});
  cases.push_back({"Unsqueeze", {x, list({-1, 1})}});
  cases.push_back({"Tile", {x, list({2, 3, 2})}});
  cases.push_back({"Split", {x}, {integer("axis", -1), integer("num_outputs", 3)}, 3});
  cases.push_back({"Split", {x, list({2, 0, 3})}, {integer("axis", 2)}, 3});
  cases.push_back({"Pad", {x, list({1, 0, -2, 0, 2, 1})}});
  cases.push_back({"Pad", {x, list({-7, 9}), ramp({1}), list({-1})}});
  cases.push_back({"Pad", {x, list({9, -7}), Tensor(), list({-1})}});
}

std::vector<Case> cases_with_kernels() {
  std::vector<Case> cases{{"ConstantOfShape", {list({2, 3})}, {{"value", list({7})}}}};
  add_elementwise_cases(cases);
  add_shaped_cases(cases, ramp({2, 1, 5}));
  add_shaped_cases(cases, ramp({0, 1, 5}));
  return cases;
}

std::vector<Case> cases_without_kernels() {
  const Tensor image = ramp({1, 4, 2, 2});
  std::vector<Case> cases{
      {"CastLike", {image, list({0})}},
      {"CenterCropPad", {ramp({4, 4}), list({1, 7})}},
      {"Clip", {image, ramp({}), ramp({1})}},
      {"DepthToSpace", {image}, {integer("blocksize", 2)}},
      {"EyeLike", {ramp({3, 4})}},
      {"Mean", {image, image, image}},
      {"SpaceToDepth", {image}, {integer("blocksize", 2)}},
      {"Sum", {image, image, image}},
  };
  for (const char* op :
       {"Celu", "HardSigmoid", "HardSwish", "IsInf", "IsNaN", "LeakyRelu", "Mish", "ReduceL1",
        "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare", "Relu", "Selu", "Shrink",
        "Softsign", "Swish", "ThresholdedRelu", "Trilu"}) {
    cases.push_back({op, {image}});
  }
  return cases;
}

/// A graph of one inferred node.
class Fixture {
 public:
  enum class Data { kConstant, kVariable };

  Fixture(const Case& test, Data data) {
    add_basic_operators(operators_);
    Values inputs;
    for (const Tensor& tensor : test.inputs) {
      if (inputs.empty() && data == Data::kVariable) {
        inputs.push_back(graph_.add_input("x", {tensor.dtype(), to_shape(tensor.dims())}));
      } else if (tensor.dtype() != DType::kUndefined) {
        inputs.push_back(graph_.add_constant("operand", std::make_shared<Constant>(tensor)));
      } else {
        inputs.push_back(nullptr);
      }
    }
    node_ = &graph_.insert(nullptr, operators_.at(test.op), "node", inputs, test.output_count,
                           test.attributes);
    infer_node(*node_, operators_, Folding::kOn);
  }

  const Node& node() const { return *node_; }
  Values decompose() { return Builder(graph_, *node_, operators_).attempt(node_->op->decompose); }
  std::set<std::string> leaves() { return leaves_of(*node_); }

 private:
  std::set<std::string> leaves_of(Node& node) {
    Builder builder(graph_, node, operators_);
    if (!node.op->decompose || builder.attempt(node.op->decompose).empty()) {
      return {node.op->name};
    }
    std::set<std::string> leaves;
    for (Node* piece : builder.added()) {
      leaves.merge(leaves_of(*piece));
    }
    return leaves;
  }

  OperatorSet operators_;
  Graph graph_;
  Node* node_;
};

void check_close(const Tensor& actual, const Tensor& expected) {
  REQUIRE(actual.dims() == expected.dims());
  const std::vector<double> got = widen<double>(actual);
  const std::vector<double> wanted = widen<double>(expected);
  for (size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i, got[i], wanted[i]);
    const bool same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    CHECK((same || std::abs(got[i] - wanted[i]) <= 2e-7 * (1 + std::abs(wanted[i]))));
  }
}

TEST_CASE("A decomposition agrees with the kernel") {
  for (const Case& test : cases_with_kernels()) {
    CAPTURE(test.op, test.inputs[0].dims(), name_of(test.inputs[0].dtype()));
    Fixture fixture(test, Fixture::Data::kConstant);
    REQUIRE(fixture.node().op->kernel);
    const Values results = fixture.decompose();
    REQUIRE(results.size() == test.output_count);
    for (size_t index = 0; index < results.size(); ++index) {
      check_close(results[index]->constant->load(), fixture.node().output(index)->constant->load());
    }
  }
}

TEST_CASE("Decompositions end in the primitives") {
  for (const std::vector<Case>& cases : {cases_with_kernels(), cases_without_kernels()}) {
    for (const Case& test : cases) {
      for (const std::string& leaf : Fixture(test, Fixture::Data::kVariable).leaves()) {
        CAPTURE(test.op, leaf);
        CHECK(kPrimitives.contains(leaf));
      }
    }
  }
}

}  // namespace
}  // namespace tenon
