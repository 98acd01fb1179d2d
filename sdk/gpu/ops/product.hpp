// The matrix product behind MatMul, Gemm and the convolutions.
#pragma once

#include <optional>

#include "gpu/epilogue.hpp"
#include "gpu/ops/product_tiling.hpp"
#include "gpu/ops/row_norm.hpp"

namespace tenon::gpu {

/// Where the rows on the left come from: GLSL such as product_matrix.glsl, and what it needs.
struct LeftOperand {
  std::string name;
  std::string source;
  /// The terms of a row lie in runs of this length, which start at multiples of it; negative if it
  /// is unknown. Runs that are not whole quads may have any stride.
  int64_t run_length = 1;
  std::vector<ParameterSpec> parameters;
  std::vector<std::pair<std::string, int64_t>> config;
};

/// Dense rows of this length, which is negative if unknown. Its one parameter is the floats from
/// one batch to the next.
LeftOperand dense_rows(int64_t depth);

class Product {
 public:
  enum class Bias { kNone, kByChannel, kBroadcast };
  /// The channel axis of a result whose one column has no axis.
  static constexpr int kNoChannels = INT32_MAX;

  struct Form {
    LeftOperand left;
    ProductExtents extents;  // negative where unknown
    Bias bias = Bias::kNone;
    float alpha = 1;
    float beta = 1;       // for a broadcast bias
    Operand bias_source;  // unless it is the node's third input
    /// Whether the right operand is in the order of `pack_for_lanes`.
    bool has_packed_weights = false;
  };

  /// Whether the node's second input can be packed, which makes the product faster.
  static bool can_pack_weights(Compiler& compiler, Node node, const Form& form);

  struct Operands {
    ProductExtents extents;
    Tensor left;
    std::vector<Word> left_parameters;
    /// Dense [batches, depth, columns], or only one such matrix.
    Tensor right;
    Tensor bias;  // dense [channels], or any view of [rows, columns]
    /// The order in which the result is dense; its channels are last in it.
    Order order;
  };

  /// Declares the kernels, and absorbs the elementwise operators that follow the node. Its
  /// inputs are the left operand, the right one and the bias.
  Product(Compiler& compiler, Node node, int channel_axis, Form form);

  void dispatch(Binder& binder, const Operands& operands) const;

 private:
  /// Which of the node's operands are stored as float16.
  struct Halved {
    bool left;
    bool right;
    bool bias;
    bool result;
  };

  KernelSpec storing_spec(std::string name) const;
  KernelSpec tile_spec(const Tile& tile, Matrices matrices) const;
  KernelSpec join_spec(const Compiler& compiler) const;
  Join join() const { return norm_ ? Join::kInANorm : Join::kAlone; }
  std::vector<Word> storing_parameters(const Tensor& bias) const;

  Form form_;
  int channel_axis_;
  int width_;
  /// Whether each split is a dispatch of its own, which adds to the sums of those before it.
  bool takes_turns_;
  Epilogue epilogue_;
  Halved halved_;
  /// One that follows, and that the joining of splits can do as well.
  std::optional<RowNorm> norm_;
  std::vector<Tile> tiles_;
  std::vector<KernelId> tile_kernels_;
  std::optional<KernelId> join_kernel_;
};

}  // namespace tenon::gpu
