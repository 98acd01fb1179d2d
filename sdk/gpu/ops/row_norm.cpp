#include "gpu/ops/row_norm.hpp"

#include <algorithm>
#include <bit>

#include "gpu/glsl.hpp"
#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

constexpr int64_t kRowNormThreads = 128;
constexpr int64_t kLongestRowInRegisters = 4096;

int64_t lanes_for(int64_t quads, RowNorm::Rows rows) {
  return rows == RowNorm::Rows::kFew
             ? std::min<int64_t>(round_up(quads, 16), 256)
             : std::clamp<int64_t>(std::bit_ceil<uint64_t>(quads / 4), 4, 64);
}

}  // namespace

bool RowNorm::suits(Node node) {
  const Operand x = node.input(0);
  if (!node.domain().empty() || !(node.is("LayerNormalization") || node.is("RMSNormalization")) ||
      x.rank() < 1 || axis_index(node.integer("axis"), x.rank()) != x.rank() - 1) {
    return false;
  }
  const int64_t length = x.dims().back();
  const auto is_row = [length](Operand factors) {
    return !factors || (factors.rank() == 1 && factors.dim(0) == length);
  };
  return length > 0 && length % 4 == 0 && length <= kLongestRowInRegisters &&
         is_row(node.input(1)) && is_row(node.input(2));
}

std::optional<RowNorm> RowNorm::after(const Compiler& compiler, Operand rows) {
  for (const Node reader : compiler.readers(rows)) {
    if (suits(reader) && reader.input(0) == rows && reader.input(1).is_constant() &&
        (!reader.input(2) || reader.input(2).is_constant())) {
      return RowNorm(reader, Rows::kFew);
    }
  }
  return std::nullopt;
}

RowNorm::RowNorm(Node node, Rows rows)
    : node_(node),
      quads_(node.input(0).dims().back() / 4),
      lanes_(lanes_for(quads_, rows)),
      rows_in_a_group_(std::max<int64_t>(kRowNormThreads / lanes_, 1)) {}

void RowNorm::add_to(const Compiler& compiler, KernelSpec& spec) const {
  spec.buffers.push_back(compiler.writes("normalised", node_.output(), "vec4"));
  spec.buffers.push_back(compiler.reads("scale", node_.input(1), "vec4"));
  if (node_.input(2)) {
    spec.buffers.push_back(compiler.reads("shift", node_.input(2), "vec4"));
  }
  spec.parameters.insert(spec.parameters.end(), {{"float", "epsilon"}, {"uint", "rows"}});
  spec.config.insert(spec.config.end(), {{"CENTRES", node_.is("LayerNormalization")},
                                         {"SHIFTED", node_.input(2) ? 1 : 0},
                                         {"QUADS", quads_},
                                         {"LANES", lanes_}});
  spec.workgroup[0] = rows_in_a_group_ * lanes_;
  spec.extensions = {"GL_EXT_control_flow_attributes"};
  include_values(spec, DType::kFloat32);
  spec.body += glsl("normalise_rows");
}

void RowNorm::dispatch(Binder& binder, KernelId kernel, std::vector<Tensor> tensors,
                       std::vector<Word> parameters) const {
  const int64_t rows = tensors.emplace_back(binder.output(node_.output())).size() / (4 * quads_);
  for (size_t slot = 1; node_.input(slot); ++slot) {
    tensors.push_back(binder.plain(node_.input(slot)));
  }
  parameters.insert(parameters.end(), {node_.real("epsilon"), rows});
  binder.dispatch(kernel, tensors, parameters, {ceil_div(rows, rows_in_a_group_), 1, 1});
}

}  // namespace tenon::gpu
