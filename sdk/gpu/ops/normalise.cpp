// Softmax and the normalisations, each in one dispatch.
#include "gpu/glsl.hpp"
#include "gpu/lines.hpp"
#include "gpu/ops/row_norm.hpp"
#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

KernelSpec float_line_kernel(const char* name) {
  KernelSpec spec{.name = name, .buffers = {writes("y"), reads("x")}, .body = glsl(name)};
  include_values(spec, DType::kFloat32);
  return spec;
}

/// A line takes at least one of the input's axes.
int axes_across_lines(Node node) {
  return node.input(0).rank() > 0 ? node.input(0).rank() - 1 : TENON_UNKNOWN;
}

Lowering compile_softmax(Compiler& compiler, Node node) {
  KernelSpec spec = float_line_kernel("softmax");
  spec.config = {{"LOGARITHM", node.is("LogSoftmax")}};
  const LineKernel kernel(compiler, std::move(spec), axes_across_lines(node));
  return [node, kernel](Binder& binder) {
    const Tensor x = binder.input(node.input(0));
    kernel.dispatch(binder, {binder.output_like(node.output(), x), x},
                    {axis_index(node.integer("axis"), x.rank())});
  };
}

Refusal claim_norm(Node node) {
  if (node.output(1) || node.output(2)) {
    return "the kernel keeps no statistics";
  }
  return claim_floats(node);
}

KernelSpec norm_spec(const Compiler& compiler, Node node) {
  KernelSpec spec = float_line_kernel("normalise");
  spec.buffers = {compiler.writes("y", node.output()), compiler.reads("x", node.input(0)),
                  compiler.reads("scale", node.input(1))};
  if (node.input(2)) {
    spec.buffers.push_back(compiler.reads("bias", node.input(2)));
  }
  spec.parameters = {{"float", "epsilon"}};
  spec.config = {{"CENTRES", !node.is("RMSNormalization")}, {"BIASED", node.input(2) ? 1 : 0}};
  return spec;
}

Lowering compile_row_norm(Compiler& compiler, Node node) {
  KernelSpec spec{.name = "normalise_rows",
                  .buffers = {compiler.reads("x", node.input(0), "vec4")},
                  .body = "#define quad_at x\n"};
  const RowNorm norm(node, RowNorm::Rows::kMany);
  norm.add_to(compiler, spec);
  return [=, kernel = compiler.kernel(std::move(spec))](Binder& binder) {
    norm.dispatch(binder, kernel, {binder.plain(node.input(0))}, {});
  };
}

Lowering compile_norm(Compiler& compiler, Node node) {
  if (RowNorm::suits(node)) {
    return compile_row_norm(compiler, node);
  }
  const LineKernel kernel(compiler, norm_spec(compiler, node), axes_across_lines(node));

  return [node, kernel](Binder& binder) {
    const bool by_channel = node.is("InstanceNormalization");
    const Tensor x = binder.input(node.input(0));
    std::vector<Tensor> tensors{
        by_channel ? binder.output_like(node.output(), x) : binder.output(node.output()), x};
    for (size_t slot = 1; node.input(slot); ++slot) {
      Tensor factors = binder.input(node.input(slot));
      while (by_channel && factors.rank() + 1 < x.rank()) {
        factors = factors.with_axis(1, 1);
      }
      tensors.push_back(factors.broadcast_to(x.dims));
    }
    const Dims all = plain_order(x.rank());
    const int first = by_channel ? 2 : axis_index(node.integer("axis"), x.rank());
    kernel.dispatch(binder, tensors, {all.begin() + first, all.end()}, {node.real("epsilon")});
  };
}

const Family kNormalisations{
    {"InstanceNormalization", claim_norm, compile_norm, Halves::kHandles},
    {"LayerNormalization", claim_norm, compile_norm, Halves::kHandles},
    {"LogSoftmax", claim_floats, compile_softmax},
    {"RMSNormalization", claim_norm, compile_norm, Halves::kHandles},
    {"Softmax", claim_floats, compile_softmax},
};

}  // namespace
}  // namespace tenon::gpu
