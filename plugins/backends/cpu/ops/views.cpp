// Operators that only change how memory is read.
#include "cpu/engine/binder.hpp"

namespace tenon::cpu {
namespace {

Kernel compile_reshape(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Dims dims = binder.dims(node.output());
    const std::optional<Tensor> view = binder.input(node.input(0)).reshaped(dims);
    binder.alias(node.output(), view ? *view : *binder.plain(node.input(0)).reshaped(dims));
  };
}

Kernel compile_transpose(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Tensor input = binder.input(node.input(0));
    Order permutation = node.integers("perm");
    if (permutation.empty()) {
      permutation = plain_order(input.rank());
      std::reverse(permutation.begin(), permutation.end());
    }
    binder.alias(node.output(), input.permuted(permutation));
  };
}

Refusal claim_any_type(Node /*node*/) {
  return std::nullopt;
}

const Family kViews{
    {"Flatten", claim_any_type, compile_reshape},
    {"Identity", claim_any_type, compile_reshape},
    {"Reshape", claim_any_type, compile_reshape},
    {"Squeeze", claim_any_type, compile_reshape},
    {"Unsqueeze", claim_any_type, compile_reshape},
    {"Transpose", claim_whole_bytes, compile_transpose},
};

}  // namespace
}  // namespace tenon::cpu
