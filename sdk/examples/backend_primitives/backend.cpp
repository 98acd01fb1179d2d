// A backend that implements only the primitive operators. Tenon decomposes the others into them, so
// it runs whole convolutional networks and transformers.
#include <functional>

#include "arithmetic.hpp"
#include "movement.hpp"

namespace primitives {
namespace {

constexpr DType kFloat = DType::kFloat32;

Refusal unless_two_inputs(Node node) {
  return node.input_count() == 2 ? Refusal() : "it takes two inputs only";
}

Refusal unless_matrices(Node node) {
  return node.input(0).rank() >= 2 && node.input(1).rank() >= 2 ? Refusal() : "it takes no vectors";
}

Refusal unless_padded_picture(Node node) {
  const bool plain = node.input(0).rank() == 4 && node.text("auto_pad") == "NOTSET";
  return plain ? Refusal() : "it takes 2-D windows with explicit padding only";
}

class PrimitivesBackend : public KernelBackend {
 public:
  static constexpr const char* kName = "primitives";

  PrimitivesBackend(Context context, const Settings& /*settings*/) : KernelBackend(context) {
    add_maths();
    add_logic<float>();
    add_logic<int64_t>();
    add_logic<bool>();
    add_movement();
    add("MatMul", matmul, {.check = unless_matrices});
    add("Conv", convolution, {.check = unless_padded_picture});
    add("MaxPool", max_pool, {.check = unless_padded_picture});
  }

 private:
  void add_maths() {
    add("Add", binary<float>(std::plus<>()));
    add("Sub", binary<float>(std::minus<>()));
    add("Mul", binary<float>(std::multiplies<>()));
    add("Div", binary<float>(std::divides<>()));
    add("Max", binary<float>(larger), {.check = unless_two_inputs});
    add("Min", binary<float>(smaller), {.check = unless_two_inputs});
    add("Add", binary<int64_t>(std::plus<>()), {{DType::kInt64}});
    add("Mul", binary<int64_t>(std::multiplies<>()), {{DType::kInt64}});
    add("Exp", unary([](float x) { return std::exp(x); }));
    add("Log", unary([](float x) { return std::log(x); }));
    add("Sqrt", unary([](float x) { return std::sqrt(x); }));
    add("Erf", unary([](float x) { return std::erf(x); }));
    add("Tanh", unary([](float x) { return std::tanh(x); }));
    add("ReduceSum", reduction(0, [](float sum, float x) { return sum + x; }));
    add("ReduceMax", reduction(-std::numeric_limits<float>::infinity(), larger));
    add("Range", range, {{DType::kInt64}});
  }

  /// Comparisons of one type, and casts from it.
  template <class T>
  void add_logic() {
    const auto unless_from_it = [](Node node) {
      return node.input(0).dtype() == dtype_of<T>() ? Refusal() : "it has no kernel for this type";
    };
    const auto giving = [&](DType output) {
      return Accepts{{}, [=](Node node) {
                       return node.output().dtype() == output ? unless_from_it(node)
                                                              : "it has no kernel for this type";
                     }};
    };
    add("Equal", binary<T>(std::equal_to<>()), giving(DType::kBool));
    add("Less", binary<T>(std::less<>()), giving(DType::kBool));
    add("Cast", cast<T, float>, giving(kFloat));
    add("Cast", cast<T, int64_t>, giving(DType::kInt64));
    add("Cast", cast<T, bool>, giving(DType::kBool));
  }

  void add_movement() {
    const Accepts whole_bytes{{kFloat, DType::kInt64, DType::kInt32, DType::kBool}};
    add("Reshape", reshape, whole_bytes);
    add("Transpose", transpose, whole_bytes);
    add("Slice", slice, whole_bytes);
    add("Concat", concat, whole_bytes);
    add("Expand", expand, whole_bytes);
    add("Gather", gather, whole_bytes);
    add("GatherElements", gather_elements, whole_bytes);
    add("Where", where, whole_bytes);
  }
};

}  // namespace
}  // namespace primitives

TENON_PLUGIN("1.0", primitives::PrimitivesBackend)
