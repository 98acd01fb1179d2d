// Conv and ConvTranspose: chooses an algorithm, and gives it its operands.
#include "cpu/ops/convolution.hpp"

#include <string>

namespace tenon::cpu {
namespace {

class ConvolutionKernel {
 public:
  ConvolutionKernel(Compiler& compiler, Node node)
      : node_(node),
        attributes_(node),
        groups_(node.integer("group")),
        transposed_(node.is("ConvTranspose")),
        epilogue_(node.output(), 1 - node.input(1).rank(), output_channels()) {
    if (node.input(2)) {
      epilogue_.add_bias(compiler, node.input(2));
    }
    const Operand weights = node.input(1);
    if (weights.is_constant()) {
      const Filter filter = filter_of(weights.dims());
      algorithm_ = &choose_for_constants(compiler.machine(), filter);
      packed_ = compiler.pack(
          weights, form_of(filter), algorithm_->packed_size(compiler.isa(), filter),
          [&](const TensorView& constant, float* to) {
            algorithm_->pack(compiler.machine(), filter, constant.elements<float>().data(), to);
          });
    }
    epilogue_.absorb_readers(compiler, algorithm_ != nullptr && algorithm_->takes_addend);
  }

  void operator()(Binder& binder) const {
    const Dims weight_dims = binder.dims(node_.input(1));
    const Filter filter = filter_of(weight_dims);
    const ConvolutionAlgorithm& algorithm = algorithm_ != nullptr ? *algorithm_ : choose(filter);
    PackedWeights packed{packed_};
    if (packed_ == nullptr) {
      const Machine& machine = binder.machine();
      const Address weights = binder.plain(node_.input(1)).address;
      packed.variable =
          binder.temporary(DType::kFloat32, {algorithm.packed_size(machine.isa, filter)}).address;
      binder.step("pack", 0, [=, &algorithm, &machine](const Frame& frame) {
        algorithm.pack(machine, filter, frame.data(weights), frame.data(packed.variable));
      });
    }

    const Tensor input = binder.input(node_.input(0));
    Convolution convolution{attributes_.over(input.dims, weight_dims, binder.dims(node_.output())),
                            groups_, as_image(input),
                            epilogue_.bind(binder, channels_last_order(input.rank()))};
    convolution.finish.output = as_image(convolution.finish.output);
    algorithm.bind(binder, convolution, packed);
  }

 private:
  /// Negative when it is not known yet.
  int64_t output_channels() const {
    const Operand weights = node_.input(1);
    if (weights.rank() < 0) {
      return -1;
    }
    return transposed_ ? weights.dim(1) * groups_ : weights.dim(0);
  }

  Filter filter_of(const Dims& weights) const {
    const int64_t divided = weights[0] / groups_;
    return {attributes_.kernel(weights, weights.size() - 2), groups_,
            transposed_ ? divided : weights[1], transposed_ ? weights[1] : divided};
  }

  const ConvolutionAlgorithm& choose(const Filter& filter) const {
    if (transposed_) {
      return kTransposedConvolution;
    }
    if (filter.group_inputs == 1 && filter.group_outputs == 1) {
      return kDepthwiseConvolution;
    }
    return kDirectConvolution;
  }

  const ConvolutionAlgorithm& choose_for_constants(const Machine& machine,
                                                   const Filter& filter) const {
    const ConvolutionAlgorithm* winograd = nullptr;
    if (machine.allows_winograd && !transposed_) {
      constexpr int64_t kCommonSide = 32;
      winograd = choose_winograd(machine.isa, filter, expected_size(0, 1),
                                 expected_size(2, kCommonSide), expected_size(3, kCommonSide));
    }
    return winograd != nullptr ? *winograd : choose(filter);
  }

  int64_t expected_size(size_t axis, int64_t otherwise) const {
    const std::span<const int64_t> typical = node_.output().typical_dims();
    return axis < typical.size() && typical[axis] > 0 ? typical[axis] : otherwise;
  }

  std::string form_of(const Filter& filter) const {
    std::string form = algorithm_->name + (" " + std::to_string(groups_));
    if (transposed_) {
      for (const WindowAxis& axis : {filter.window.y, filter.window.x}) {
        form += " " + std::to_string(axis.stride) + " " + std::to_string(axis.dilation);
      }
    }
    return form;
  }

  Node node_;
  WindowAttributes attributes_;
  int64_t groups_;
  bool transposed_;
  Epilogue epilogue_;
  const ConvolutionAlgorithm* algorithm_ = nullptr;  // chosen at bind for variable weights
  const float* packed_ = nullptr;
};

Kernel compile_convolution(Compiler& compiler, Node node) {
  return ConvolutionKernel(compiler, node);
}

const Family kConvolutions{
    {"Conv", WindowAttributes::claim, compile_convolution},
    {"ConvTranspose", WindowAttributes::claim, compile_convolution},
};

}  // namespace
}  // namespace tenon::cpu
