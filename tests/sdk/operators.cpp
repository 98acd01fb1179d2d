// An operator with all that the template leaves out, and a backend that takes it over.
#include "tenon/plugin/kernels.hpp"

namespace test_operators {

using namespace tenon;
using namespace tenon::plugin;

/// y repeats x `times` times, scaled by an attribute, plus an optional offset; and counts itself.
struct Repeat {
  static constexpr const char* kDomain = "org.test";
  static constexpr const char* kName = "Repeat";

  static Signature signature() {
    return {.inputs = 2,
            .optional_inputs = 1,
            .outputs = 2,
            .attributes = {{"scale", 0.0F, true}, {"signs", Dims{1}}},
            .shape_operands = {1}};
  }

  static std::vector<DType> output_types(Node /*node*/) { return {DType::kFloat32, DType::kInt64}; }

  static std::vector<Dims> output_shapes(Node node) {
    Dims dims{OpenConstant(node.input(1)).elements<int64_t>()[0]};
    dims.insert(dims.end(), node.input(0).dims().begin(), node.input(0).dims().end());
    return {dims, {}};
  }

  static void run(const Call& call) {
    const std::span x = call.input(0).elements<float>();
    const std::span y = call.output().elements<float>();
    const std::span signs = call.node().integers("signs");
    const float offset = call.has_input(2) ? call.input(2).elements<float>()[0] : 0;
    for (size_t index = 0; index < y.size(); ++index) {
      const auto sign = static_cast<float>(signs[index / x.size() % signs.size()]);
      y[index] = sign * call.node().real("scale") * x[index % x.size()] + offset;
    }
    call.output(1).elements<int64_t>()[0] = std::ssize(y);
  }
};

/// `count` copies of `value`.
struct Fill {
  static constexpr const char* kDomain = "org.test";
  static constexpr const char* kName = "Fill";

  static Signature signature() { return {.inputs = 2, .shape_operands = {1}}; }

  static std::vector<Dims> output_shapes(Node node) {
    return {Dims{OpenConstant(node.input(1)).elements<int64_t>()[0]}};
  }

  static void run(const Call& call) {
    const std::span y = call.output().elements<int64_t>();
    std::fill(y.begin(), y.end(), call.input(0).elements<int64_t>()[0]);
  }
};

void non_zero(const Call& call) {
  const std::span x = call.input(0).elements<float>();
  Dims found;
  for (int64_t index = 0; index < std::ssize(x); ++index) {
    if (x[index] != 0) {
      found.push_back(index);
    }
  }
  const TensorView y = call.allocate_output(0, Dims{1, std::ssize(found)});
  std::copy(found.begin(), found.end(), y.elements<int64_t>().begin());
}

struct Repeater : KernelBackend {
  static constexpr const char* kName = "repeater";

  Repeater(Context context, const Settings& /*settings*/) : KernelBackend(context) {
    const Accepts floats_and_counts{{DType::kFloat32, DType::kInt64}};
    add("org.test::Repeat", Repeat::run, floats_and_counts);
    add("NonZero", non_zero, floats_and_counts);
  }

  /// It has no kernel for any, so a group that it is offered makes the load fail.
  Refusal claim_group(const Partition& /*group*/) const override { return {}; }
};

}  // namespace test_operators

TENON_PLUGIN("1.0", test_operators::Repeat, test_operators::Fill, test_operators::Repeater)
