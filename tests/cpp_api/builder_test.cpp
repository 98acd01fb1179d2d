// Graphs that an application builds in code.
#include <catch2/catch.hpp>

#include "tenon/graph.hpp"

namespace tenon {
namespace {

using Catch::Contains;

Runtime plain_runtime() {
  return Runtime(Options().ignore_environment().set("runtime.probe", false));
}

tenon_id list_constant(Builder& builder, std::vector<int64_t> values) {
  const std::vector<int64_t> dims{std::ssize(values)};
  return builder.constant({DType::kInt64, dims, values.data()});
}

std::vector<float> first_output(const Model& model, std::vector<float> input) {
  Session session(model);
  session.set_input(0, Value::wrap(input, {std::ssize(input) / 2, 2}));
  session.run();
  const std::span<const float> output = session.output_view(0).elements<const float>();
  return {output.begin(), output.end()};
}

TEST_CASE("A built graph knows its shapes at once, and can be built again") {
  Builder builder(plain_runtime());
  builder.input("unused", DType::kInt8, {1});
  const tenon_id x = builder.input("x", DType::kFloat32, {"batch", 2});
  const tenon_id y = builder.add("LeakyRelu", {x}, {{"alpha", 0.5}});
  const tenon_id flat = builder.add("Reshape", {y, list_constant(builder, {-1})});
  CHECK(builder.describe(y).dim_names == std::vector<std::string>{"batch", ""});
  CHECK_THAT(builder.describe(flat).dim_names.at(0), Contains("batch") && Contains("2"));

  builder.set_outputs({{"flat", flat}});
  const Model first = builder.build();
  REQUIRE(first.inputs().size() == 1);
  const tenon_id second_half =
      builder.add_many(2, "Split", {y}, {{"axis", 1}, {"num_outputs", 2}})[1];
  builder.set_outputs({{"half", second_half}});
  const Model second = builder.build({{"runtime.backends", "reference"}});
  CHECK(first_output(first, {1, -2, 3, -4}) == std::vector<float>{1, -1, 3, -2});
  CHECK(first_output(second, {1, -2, 3, -4}) == std::vector<float>{-1, -2});
}

TEST_CASE("A built graph is folded and rewritten") {
  Builder builder(plain_runtime());
  const tenon_id x = builder.input("x", DType::kFloat32, {1, 2});
  const tenon_id two = builder.add("Cast", {list_constant(builder, {2})}, {{"to", 1}});
  builder.set_outputs({{"y", builder.add("Mul", {builder.add("Identity", {x}), two})}});
  CHECK(builder.build().placement().size() == 1);
  CHECK(builder.build({{"model.rewrites", "false"}}).placement().size() == 2);
  CHECK(first_output(builder.build(), {1, 2}) == std::vector<float>{2, 4});
}

TEST_CASE("A built graph keeps to the limits") {
  Builder builder(Runtime(Options()
                              .ignore_environment()
                              .set("limits.nodes", "2")
                              .set("limits.rank", "2")
                              .set("limits.memory_bytes", "1M")));
  const tenon_id x = builder.input("x", DType::kFloat32, {1, 2});
  CHECK_THROWS_WITH(builder.input("cube", DType::kFloat32, {1, 1, 1}), Contains("limits.rank"));
  CHECK_THROWS_WITH(builder.add("Unsqueeze", {x, list_constant(builder, {0})}),
                    Contains("limits.rank"));
  CHECK_THROWS_WITH(list_constant(builder, std::vector<int64_t>(1 << 17)),
                    Contains("limits.memory_bytes"));
  const tenon_id y = builder.add("Neg", {builder.add("Abs", {x})});
  CHECK_THROWS_WITH(builder.add("Neg", {y}), Contains("limits.nodes"));

  builder.set_outputs({{"y", y}});
  CHECK_THROWS_WITH(builder.build({{"limits.nodes", "1"}}), Contains("limits.nodes"));
  CHECK(first_output(builder.build(), {1, -2}) == std::vector<float>{-1, -2});
}

TEST_CASE("A bad call fails at once, and changes nothing") {
  Builder builder(plain_runtime());
  const tenon_id x = builder.input("x", DType::kFloat32, {1, 2});
  const tenon_id other = builder.input("other", DType::kFloat32, {3});
  CHECK_THROWS_WITH(builder.build(), Contains("no outputs"));
  CHECK_THROWS_WITH(builder.input("x", DType::kFloat32, {}), Contains("already an input 'x'"));
  CHECK_THROWS_AS(builder.input("negative", DType::kFloat32, {-2}), Error);
  CHECK_THROWS_WITH(builder.add("Add", {x, other}, {}, "sum"), Contains("node 'sum' (Add)"));
  CHECK_THROWS_WITH(builder.add("Nope", {x}), Contains("unsupported operator: Nope"));
  CHECK_THROWS_WITH(builder.add("Relu", {x}, {{"beta", 1}}), Contains("'beta' is unknown"));
  CHECK_THROWS_WITH(builder.add("Relu", {99}), Contains("no value 99"));
  CHECK_THROWS_WITH(builder.add("If", {x}), Contains("subgraph"));
  CHECK_THROWS_WITH(builder.set_outputs({{"y", x}, {"y", x}}), Contains("two outputs 'y'"));

  const tenon_id y = builder.add("Neg", {x});
  CHECK(y == other + 1);
  builder.set_outputs({{"y", y}});
  CHECK(first_output(builder.build(), {1, 2}) == std::vector<float>{-1, -2});
}

TEST_CASE("A backend says whether it would take a graph") {
  Builder builder(plain_runtime());
  builder.set_outputs({{"y", builder.add("Relu", {builder.input("x", DType::kFloat32, {2})})}});
  CHECK_FALSE(builder.why_declined("cpu"));
  builder.set_outputs({{"y", builder.add("Det", {builder.input("m", DType::kFloat64, {2, 2})})}});
  CHECK_THAT(builder.why_declined("cpu").value_or(""), Contains("Det"));
  CHECK_FALSE(builder.why_declined("reference"));
  CHECK_THROWS_WITH(builder.why_declined("cpuu"), Contains("no backend"));
}

}  // namespace
}  // namespace tenon
