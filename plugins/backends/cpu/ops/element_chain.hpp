// Runs a series of elementwise operations tile by tile, so that only the last result leaves the
// level-1 cache. Broadcast and strided inputs are spread into tiles too, and so the kernels see
// nothing but contiguous runs.
//
//   ElementChain chain(binder);
//   chain.then(ElementOp::kSub, {&x, &mean});
//   chain.then(ElementOp::kMulAdd, {ElementChain::kPrevious, &scale, &bias});
//   chain.finish(node.output(), "normalise");
#pragma once

#include <array>
#include <vector>

#include "cpu/engine/binder.hpp"
#include "cpu/kernels/activation.hpp"
#include "cpu/kernels/elementwise.hpp"

namespace tenon::cpu {

struct ElementFunction {
  /// Without one, the function is the activation. With one, that holds its alpha and beta.
  ElementKernel kernel = nullptr;
  Activation activation;
  DType result = DType::kFloat32;
};

class ElementChain {
 public:
  /// Stands for the result of the operation before.
  static constexpr const Tensor* kPrevious = nullptr;

  explicit ElementChain(Binder& binder) : binder_(binder) {}

  /// The inputs broadcast against each other, and none is empty.
  void then(const ElementFunction& function, std::span<const Tensor* const> inputs);
  /// For an operation from float32 to float32.
  void then(ElementOp op, std::initializer_list<const Tensor*> inputs);
  /// The output has the layout of an input, and its memory where that is allowed.
  void finish(Operand output, const char* name);

 private:
  class Loop;

  struct Stage {
    static constexpr int kPreviousResult = -1;

    ElementFunction function;
    int input_count = 0;
    std::array<int, ElementRun::kMaxInputs> inputs{};  // indices of `inputs_`
  };

  int add_input(const Tensor& input);
  Order result_order() const;
  void emit(const Tensor& output, const char* name);

  Binder& binder_;
  std::vector<Stage> stages_;
  std::vector<Tensor> inputs_;
  Dims dims_;
};

}  // namespace tenon::cpu
