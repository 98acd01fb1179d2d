// What the algorithms for Conv and ConvTranspose share.
#pragma once

#include <optional>

#include "cpu/ops/epilogue.hpp"
#include "cpu/ops/multiplier.hpp"
#include "cpu/ops/window.hpp"

namespace tenon::cpu {

/// Packed weights: ready since compile, or made by an earlier step of the same run.
struct PackedWeights {
  const float* constant = nullptr;
  Address variable;
  Factors factors = Factors::kFloat32;

  const float* at(const Frame& frame) const { return variable ? frame.data(variable) : constant; }
};

/// A convolution at one set of shapes. Both tensors are images.
struct Convolution {
  Window window;
  int64_t groups;
  Tensor input;  // with any strides
  PackedWeights weights;
  Finish finish;  // its output has the channels last

  int64_t images() const { return input.dims[0]; }
  int64_t input_channels() const { return input.dims[1]; }
  int64_t output_channels() const { return finish.output.dims[1]; }
  /// Those of the direct method, whichever is used, so that rates can be compared.
  int64_t flops() const {
    return capped_product({2, finish.output.size(), window.taps(), input_channels() / groups});
  }
};

/// The shape of the weights, and all else that is known of a convolution without its input.
struct Filter {
  Window window;  // taps, strides and dilations
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;
};

struct ConvolutionAlgorithm {
  const char* name;
  bool takes_addend;
  int64_t (*packed_size)(Isa isa, const Filter& filter);
  void (*pack)(const Machine& machine, const Filter& filter, const float* weights, float* to);
  void (*bind)(Binder& binder, const Convolution& convolution);
  Factors factors = Factors::kFloat32;
};

/// As a matrix product whose rows are read in place from the padded input.
extern const ConvolutionAlgorithm kDirectConvolution;
/// The same in bfloat16. Its `pack` allocates, so it serves constant weights only.
extern const ConvolutionAlgorithm kDirectBf16Convolution;
/// As one such product for each phase of the stride.
extern const ConvolutionAlgorithm kTransposedConvolution;
/// For one input and one output channel in each group.
extern const ConvolutionAlgorithm kDepthwiseConvolution;
/// For constant weights that pass has_narrow_groups.
extern const ConvolutionAlgorithm kGroupedConvolution;

bool has_narrow_groups(Isa isa, const Filter& filter);

/// The form of Winograd's method that should be fastest for an output of this size, or null if the
/// direct method should be. Its `pack` allocates, so it serves constant weights only.
const ConvolutionAlgorithm* choose_winograd(Isa isa, const Filter& filter, ImageSizes output);

/// A depthwise convolution after a direct one of one group, before a pointwise one, or both.
struct DepthwiseChain {
  std::optional<Convolution> before;
  Convolution depthwise;
  std::optional<Convolution> after;
};

/// Given the sizes on either side of the depthwise convolution, and its neighbours' weights.
bool chaining_pays(const Machine& machine, const Dims& input, const Dims& output, int64_t weights);
void bind_chain(Binder& binder, const DepthwiseChain& chain);

}  // namespace tenon::cpu
