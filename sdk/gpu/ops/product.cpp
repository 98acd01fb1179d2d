#include "gpu/ops/product.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/glsl.hpp"
#include "gpu/lanes.hpp"
#include "gpu/ops/matrices.hpp"

namespace tenon::gpu {
namespace {

constexpr uint32_t kJoinThreads = 128;

/// The most terms, up to `most`, that one load can fetch from runs of this length.
int load_width(int64_t run_length, int most) {
  for (const int width : {most, 4}) {
    if (run_length > 0 && run_length % width == 0) {
      return width;
    }
  }
  return 1;
}

const char* float_type(int width) {
  return width == 4 ? "vec4" : "float";
}

/// Eight halves are loaded as they are.
BufferSpec terms_buffer(const char* name, int width, bool halved) {
  return width == 8 ? reads(name, "uvec4") : BufferSpec{name, float_type(width), false, halved};
}

}  // namespace

LeftOperand dense_rows(int64_t depth) {
  return {"gemm", glsl("product_matrix"), depth, {{"uint", "a_batch"}}};
}

bool Product::can_pack_weights(Compiler& compiler, Node node, const Form& form) {
  const auto [batches, rows, columns, depth] = form.extents;
  const bool suits = node.input(1).is_constant() && compiler.is_halved(node.input(1)) &&
                     compiler.is_halved(node.input(0)) &&
                     load_width(form.left.run_length, 8) == 8 && batches == 1 && columns > 0 &&
                     depth > 0 && depth % kPackedDepthUnit == 0;
  if (!suits) {
    return false;
  }
  const uint64_t bytes = round_up(columns, kPackedPanel) * depth * 2;
  return bytes <= compiler.device().limits().max_region_bytes && compiler.knows_lanes();
}

Product::Product(Compiler& compiler, Node node, int channel_axis, Form form)
    : form_(std::move(form)),
      channel_axis_(channel_axis),
      width_(load_width(form_.extents.columns, 4)),
      takes_turns_(compiler.device().limits().max_reduction > 0),
      epilogue_(compiler, node.output(), channel_axis),
      halved_{compiler.is_halved(node.input(0)), compiler.is_halved(node.input(1)),
              compiler.is_halved(form_.bias_source ? form_.bias_source : node.input(2)),
              compiler.is_halved(epilogue_.output())} {
  const Limits& limits = compiler.device().limits();
  if (channel_axis == -1 && width_ == 4 && !takes_turns_) {
    norm_ = RowNorm::after(compiler, epilogue_.output());
  }
  if (norm_ && join_spec(compiler).buffers.size() > limits.max_buffers_per_kernel) {
    norm_.reset();
  }
  tiles_ = candidate_tiles(form_.extents, form_.has_packed_weights, join(), limits);
  for (const Tile& tile : tiles_) {
    tile_kernels_.push_back(compiler.kernel(tile_spec(tile, limits.matrices)));
  }
  const ProductExtents& extents = form_.extents;
  if (std::min({extents.batches, extents.rows, extents.columns, extents.depth}) < 0 ||
      choose_tiling(tiles_, extents, join(), limits).splits > 1) {
    join_kernel_ = compiler.kernel(join_spec(compiler));
  }
}

/// What both kernels have: product_store.glsl, and the buffers and parameters that it uses.
KernelSpec Product::storing_spec(std::string name) const {
  KernelSpec spec{
      .name = std::move(name),
      .buffers = {{"y", float_type(width_), true, halved_.result}},
      .config = {{"WIDTH", width_},
                 {"SCALED", form_.alpha != 1},
                 {"BIAS", static_cast<int>(form_.bias)},
                 {"BIAS_BY_CHANNEL", static_cast<int>(Bias::kByChannel)},
                 {"BIAS_BROADCAST", static_cast<int>(Bias::kBroadcast)}},
      .extensions = {"GL_EXT_control_flow_attributes"},
      .body = glsl("product_store"),
  };
  if (form_.alpha != 1) {
    spec.parameters.push_back({"float", "alpha"});
  }
  if (form_.bias == Bias::kBroadcast) {
    spec.parameters.insert(spec.parameters.end(),
                           {{"float", "beta"}, {"uint", "bias_row"}, {"uint", "bias_column"}});
  }
  if (form_.bias != Bias::kNone) {
    const char* type = float_type(form_.bias == Bias::kByChannel ? width_ : 1);
    spec.buffers.push_back({"bias", type, false, halved_.bias});
  }
  epilogue_.add_to(spec, width_);
  return spec;
}

std::vector<Word> Product::storing_parameters(const Tensor& bias) const {
  std::vector<Word> words;
  if (form_.alpha != 1) {
    words.emplace_back(form_.alpha);
  }
  if (form_.bias == Bias::kBroadcast) {
    words.insert(words.end(), {form_.beta, bias.strides[0], bias.strides[1]});
  }
  return words;
}

KernelSpec Product::tile_spec(const Tile& tile, Matrices matrices) const {
  const LeftOperand& left = form_.left;
  KernelSpec spec =
      storing_spec(fmt::format("{}_{}x{}x{}", left.name, tile.rows, tile.columns, tile.depth));
  if (halved_.result) {
    spec.buffers.push_back(writes("parts", float_type(width_)));  // partial sums are never rounded
  }
  for (const char* name :
       {"batches", "rows", "columns", "depth", "splits", "split_depth", "b_batch"}) {
    spec.parameters.push_back({"uint", name});
  }
  spec.parameters.insert(spec.parameters.end(), left.parameters.begin(), left.parameters.end());
  spec.config.insert(spec.config.end(), left.config.begin(), left.config.end());
  spec.config.insert(spec.config.end(), {{"SEPARATE_PARTS", halved_.result},
                                         {"TILE_ROWS", tile.rows},
                                         {"TILE_COLUMNS", tile.columns},
                                         {"TILE_DEPTH", tile.depth}});
  spec.workgroup[0] = tile.threads();

  const int left_width = load_width(left.run_length, halved_.left ? tile.pack() : 4);
  const int right_width = tile.has_packed_weights()
                              ? tile.pack()
                              : load_width(form_.extents.columns, halved_.right ? tile.pack() : 4);
  spec.buffers.push_back(terms_buffer("a", left_width, halved_.left));
  spec.buffers.push_back(terms_buffer("b", right_width, halved_.right));
  spec.config.insert(spec.config.end(), {{"A_WIDTH", left_width},
                                         {"B_WIDTH", right_width},
                                         {"PACK", tile.pack()},
                                         {"OWN_ROWS", tile.own_rows},
                                         {"OWN_COLUMNS", tile.own_columns},
                                         {"SLICES", tile.slices},
                                         {"LEFT_PITCH", tile.left_pitch()},
                                         {"RIGHT_START", tile.left_packs()},
                                         {"RIGHT_PITCH", tile.right_pitch()},
                                         {"THREADS", tile.threads()},
                                         {"SHARED_BYTES", tile.shared_bytes()}});
  spec.config.emplace_back("PACKED_WEIGHTS", tile.has_packed_weights());
  const int64_t depth = form_.extents.depth;
  spec.config.emplace_back("WHOLE_STEPS", depth > 0 && depth % tile.depth == 0 && !takes_turns_);
  spec.config.emplace_back("TAKES_TURNS", takes_turns_);
  if (takes_turns_) {
    spec.parameters.push_back({"uint", "turn"});
  }
  spec.body += left.source + glsl("product_results");
  if (tile.has_packed_weights()) {
    spec.name += "_packed";
    use_lanes(spec, matrices);
    spec.body += glsl("product_packed");
    return spec;
  }
  const bool is_plain = tile.unit == Tile::Unit::kThread;
  if (!is_plain) {
    use_matrices(spec, matrices);
  }
  spec.body +=
      glsl("product_tile") + glsl(is_plain ? "product_plain" : "product_half") + glsl("product");
  return spec;
}

KernelSpec Product::join_spec(const Compiler& compiler) const {
  KernelSpec spec = storing_spec(norm_ ? "join_and_normalise" : "join_splits");
  spec.buffers.push_back(reads("parts", float_type(width_)));
  spec.parameters.insert(spec.parameters.end(),
                         {{"uint", "items"}, {"uint", "splits"}, {"uint", "channels"}});
  spec.workgroup[0] = kJoinThreads;
  spec.config.emplace_back("NORMALISES", norm_.has_value());
  spec.body += glsl("product_join");
  if (norm_) {
    norm_->add_to(compiler, spec);
  }
  return spec;
}

void Product::dispatch(Binder& binder, const Operands& operands) const {
  const auto [batches, rows, columns, depth] = operands.extents;
  const Tiling tiling = choose_tiling(tiles_, operands.extents, join(), binder.device().limits());
  const Tile& tile = tiles_[tiling.tile];

  const std::vector<Tensor> sides = epilogue_.bind(binder, operands.order);
  const Tensor result = binder.output(epilogue_.output(), operands.order);
  const int64_t turns = takes_turns_ ? tiling.splits : 1;
  const int64_t side_by_side = tiling.splits / turns;
  const Tensor parts =
      tiling.splits > 1 ? binder.temporary(DType::kFloat32, {side_by_side, result.size()}) : result;
  const auto tensors = [&](const Tensor& target, const std::vector<Tensor>& sources) {
    std::vector<Tensor> all{target};
    if (form_.bias != Bias::kNone) {
      all.push_back(operands.bias);
    }
    all.insert(all.end(), sides.begin(), sides.end());
    all.insert(all.end(), sources.begin(), sources.end());
    return all;
  };

  const int64_t right_batch = operands.right.size() > depth * columns ? depth * columns : 0;
  std::vector<Word> words = storing_parameters(operands.bias);
  words.insert(words.end(),
               {batches, rows, columns, depth, tiling.splits, tiling.split_depth, right_batch});
  words.insert(words.end(), operands.left_parameters.begin(), operands.left_parameters.end());
  std::vector<Tensor> others{binder.bindable(operands.left), binder.bindable(operands.right)};
  if (halved_.result) {
    others.insert(others.begin(), parts);
  }
  for (int64_t turn = 0; turn < turns; ++turn) {
    std::vector<Word> own = words;
    if (takes_turns_) {
      own.emplace_back(turn);
    }
    binder.dispatch(
        tile_kernels_[tiling.tile], tensors(parts, others), own,
        {ceil_div(columns, tile.columns), ceil_div(rows, tile.rows), batches * side_by_side},
        2 * result.size() * depth / turns);
  }

  if (tiling.splits > 1) {
    const int64_t items = result.size() / width_;
    words = storing_parameters(operands.bias);
    words.insert(words.end(), {items, side_by_side, channel_axis_ == 1 ? result.dims[1] : columns});
    if (norm_) {
      return norm_->dispatch(binder, join_kernel_.value(), tensors(result, {parts}), words);
    }
    binder.dispatch(join_kernel_.value(), tensors(result, {parts}), words,
                    {ceil_div(items, kJoinThreads), 1, 1});
  }
}

}  // namespace tenon::gpu
