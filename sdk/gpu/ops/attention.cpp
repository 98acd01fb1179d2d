// Attention in one kernel. What it declines is decomposed into products and a softmax.
#include <algorithm>
#include <cmath>

#include "gpu/binder.hpp"
#include "gpu/glsl.hpp"
#include "gpu/ops/matrices.hpp"

namespace tenon::gpu {
namespace {

constexpr int kAttentionThreads = 128;
constexpr int kAttentionLanes = 8;
constexpr int64_t kFewestQueries = 16;
constexpr int64_t kSubgroupsQueries = 16 * kAttentionThreads / 32;  // 16 for each
constexpr int64_t kLargestHead = 128;
constexpr uint32_t kHalfAttentionBytes = 35 << 10;

enum class MaskKind { kNone, kFloat, kBool };

/// One way to run a node, and the queries that each of its workgroups takes.
struct AttentionKernel {
  KernelId id;
  int64_t queries;
  /// The features in one item of its buffers.
  int64_t item_width;
};

/// The features of one head of the keys or the values; negative if unknown.
int64_t head_size(Node node, size_t input) {
  const Operand operand = node.input(input);
  if (operand.rank() == 3 && operand.dim(2) > 0) {
    return operand.dim(2) / node.integer("kv_num_heads");
  }
  return operand.rank() == 4 ? operand.dim(3) : -1;
}

/// What glsl/attention_common.glsl needs.
KernelSpec attention_spec(const Compiler& compiler, Node node) {
  MaskKind mask = MaskKind::kNone;
  if (node.input(3)) {
    mask = node.input(3).dtype() == DType::kBool ? MaskKind::kBool : MaskKind::kFloat;
  }
  return {
      .name = "attention",
      .buffers = {compiler.reads("q", node.input(0), "vec4"),
                  compiler.reads("k", node.input(1), "vec4"),
                  compiler.reads("v", node.input(2), "vec4"),
                  compiler.reads("mask", node.input(3), mask == MaskKind::kBool ? "uint" : "float"),
                  compiler.writes("y", node.output(), "vec4")},
      .parameters = {{"uint", "heads"},
                     {"uint", "group_size"},
                     {"uint", "queries"},
                     {"uint", "keys"},
                     {"float", "scale"},
                     {"uint", "q_strides", 3},
                     {"uint", "k_strides", 3},
                     {"uint", "v_strides", 3},
                     {"uint", "mask_strides", 4}},
      .config = {{"KEY_QUADS", head_size(node, 1) / 4},
                 {"VALUE_QUADS", head_size(node, 2) / 4},
                 {"CAUSAL", node.integer("is_causal") != 0},
                 {"MASK", static_cast<int>(mask)},
                 {"MASK_NONE", static_cast<int>(MaskKind::kNone)},
                 {"MASK_FLOAT", static_cast<int>(MaskKind::kFloat)}},
      .workgroup = {kAttentionThreads, 1, 1},
      .extensions = {"GL_EXT_control_flow_attributes"},
      .body = glsl("attention_common"),
  };
}

/// The quads from one token to the next in shared memory. Odd, so that neighbours lie in different
/// banks.
int64_t token_pitch(Node node) {
  return std::max(head_size(node, 1), head_size(node, 2)) / 4 | 1;
}

/// The arrays of glsl/attention_plain.glsl.
int64_t plain_shared_bytes(Node node, int64_t queries) {
  return 16 * ((queries + 4 * kAttentionLanes) * token_pitch(node) +
               queries * (kAttentionLanes + 1) + queries * kAttentionLanes / 4);
}

/// Few queries in a workgroup fill the device sooner; more of them share the keys better.
std::vector<AttentionKernel> plain_attention(Compiler& compiler, Node node) {
  std::vector<AttentionKernel> kernels;
  for (const int64_t queries : {kFewestQueries, 2 * kFewestQueries}) {
    if (plain_shared_bytes(node, queries) > compiler.device().limits().shared_memory_bytes) {
      break;
    }
    KernelSpec spec = attention_spec(compiler, node);
    spec.config.insert(spec.config.end(),
                       {{"PITCH", token_pitch(node)},
                        {"LANES", kAttentionLanes},
                        {"OWN_QUERIES", queries * kAttentionLanes / kAttentionThreads}});
    spec.body += glsl("attention_plain");
    kernels.push_back({compiler.kernel(std::move(spec)), queries, 4});
  }
  return kernels;
}

bool suits_matrices(const Compiler& compiler, Node node) {
  const Limits& limits = compiler.device().limits();
  return limits.matrices != Matrices::kNone && limits.shared_memory_bytes >= kHalfAttentionBytes &&
         head_size(node, 1) % 16 == 0 && head_size(node, 2) % 16 == 0 &&
         compiler.is_halved(node.input(0)) && compiler.is_halved(node.input(1)) &&
         compiler.is_halved(node.input(2));
}

KernelSpec subgroup_attention_spec(const Compiler& compiler, Node node) {
  KernelSpec spec = attention_spec(compiler, node);
  for (size_t slot = 0; slot < 3; ++slot) {
    spec.buffers[slot] = reads(spec.buffers[slot].name, "uvec4");
  }
  spec.extensions.emplace_back("GL_KHR_shader_subgroup_shuffle");
  return spec;
}

std::vector<AttentionKernel> matrix_attention(Compiler& compiler, Node node) {
  KernelSpec spec = subgroup_attention_spec(compiler, node);
  use_matrices(spec, compiler.device().limits().matrices);
  spec.body += glsl("attention_half");
  return {{compiler.kernel(std::move(spec)), kSubgroupsQueries, 8}};
}

/// Teams that share out the keys leave a workgroup fewer queries, and fewer steps to wait for.
std::vector<AttentionKernel> lane_attention(Compiler& compiler, Node node) {
  constexpr int64_t kKeys = 32;
  const Limits& limits = compiler.device().limits();
  const int64_t key_bytes = 2 * (head_size(node, 1) + 8 + head_size(node, 2) + 8);
  std::vector<AttentionKernel> kernels;
  for (const int64_t teams : {4, 2, 1}) {
    if (teams * kKeys * key_bytes > limits.shared_memory_bytes) {
      continue;
    }
    KernelSpec spec = subgroup_attention_spec(compiler, node);
    spec.name += "_lanes";
    spec.buffers[0].type = "uint";
    spec.config.insert(spec.config.end(),
                       {{"KEYS", kKeys}, {"TEAMS", teams}, {"THREADS", kAttentionThreads}});
    use_lanes(spec, limits.matrices);
    spec.body += glsl("attention_lanes");
    kernels.push_back({compiler.kernel(std::move(spec)), kSubgroupsQueries / teams, 8});
  }
  return kernels;
}

std::vector<AttentionKernel> workgroup_attention(Compiler& compiler, Node node) {
  constexpr int64_t kQueries = 64;
  KernelSpec spec = attention_spec(compiler, node);
  for (BufferSpec& buffer : spec.buffers) {
    buffer.type = buffer.type == "vec4" ? "float" : buffer.type;
  }
  spec.config.insert(spec.config.end(), {{"QUERIES", kQueries}, {"KEYS", 32}});
  use_workgroup_matrices(spec);
  spec.body += glsl("attention_workgroup");
  return {{compiler.kernel(std::move(spec)), kQueries, 1}};
}

/// From the fewest queries to the most.
std::vector<AttentionKernel> attention_kernels(Compiler& compiler, Node node) {
  if (!suits_matrices(compiler, node)) {
    return plain_attention(compiler, node);
  }
  if (compiler.knows_lanes()) {
    return lane_attention(compiler, node);
  }
  return compiler.device().limits().matrices == Matrices::kWorkgroup
             ? workgroup_attention(compiler, node)
             : matrix_attention(compiler, node);
}

/// An input as [batch, heads, tokens, features], in aligned items of `width` features.
Tensor input_by_heads(Binder& binder, Node node, size_t input, int64_t width) {
  Tensor tensor = binder.input(node.input(input));
  const auto in_items = [width](int64_t cells) { return cells >= 0 && cells % width == 0; };
  if (tensor.stride(-1) != 1 || !in_items(tensor.offset) ||
      !std::all_of(tensor.strides.begin(), tensor.strides.end() - 1, in_items)) {
    tensor = binder.plain(node.input(input));
  }
  if (tensor.rank() == 3) {
    const int64_t heads = node.integer(input == 0 ? "q_num_heads" : "kv_num_heads");
    const int64_t features = tensor.dims[2] / heads;
    tensor.strides = {tensor.strides[0], features, tensor.strides[1], 1};
    tensor.dims = {tensor.dims[0], heads, tensor.dims[1], features};
  }
  return tensor;
}

/// The mask as [batch, heads, queries, keys]. One that stops short of the last key excludes the
/// rest, but a length of 1 broadcasts.
Tensor mask_by_heads(Binder& binder, Operand operand, const Dims& query, int64_t keys) {
  Tensor mask = binder.input(operand);
  if (mask.rank() > 0 && mask.dim(-1) == 0) {
    // To the kernels, a length of 0 would mean that there are no keys, not that all are excluded.
    constexpr uint32_t kNanInEitherWidth = 0xFFFFFFFF;  // the mask may be stored as halves
    const Word excluded = mask.dtype == DType::kBool ? 0 : kNanInEitherWidth;
    mask = binder.table({&excluded, 1}, mask.dtype);
  }
  const int64_t length = mask.rank() == 0 || mask.dim(-1) == 1 ? keys : mask.dim(-1);
  return mask.broadcast_to({query[0], query[1], query[2], length});
}

Lowering compile_attention(Compiler& compiler, Node node) {
  const std::vector<AttentionKernel> kernels = attention_kernels(compiler, node);
  const int64_t width = suits_matrices(compiler, node) ? 8 : 4;
  const float scale = node.has("scale") ? node.real("scale")
                                        : 1 / std::sqrt(static_cast<float>(head_size(node, 1)));

  return [=](Binder& binder) {
    const Tensor query = input_by_heads(binder, node, 0, width);
    const Tensor key = input_by_heads(binder, node, 1, width);
    const Tensor value = input_by_heads(binder, node, 2, width);
    const Tensor mask =
        node.input(3) ? mask_by_heads(binder, node.input(3), query.dims, key.dims[2]) : query;
    const int64_t keys = node.input(3) ? mask.dims[3] : key.dims[2];
    // Heads are nearly always joined again, which this order makes free.
    const Order order = node.input(1).rank() == 4 ? Order{0, 2, 1, 3} : plain_order(3);

    const int64_t batches = query.dims[0];
    const int64_t heads = query.dims[1];
    const int64_t queries = query.dims[2];
    const int64_t item = kernels.front().item_width;
    std::vector<Word> words{heads, heads / key.dims[1], queries, keys, scale};
    for (const Tensor* tensor : {&query, &key, &value}) {
      words.insert(words.end(), {tensor->strides[0] / item, tensor->strides[1] / item,
                                 tensor->strides[2] / item});
    }
    words.insert(words.end(), mask.strides.begin(), mask.strides.end());

    const auto fills_device = [&](const AttentionKernel& kernel) {
      return 2 * batches * heads * (queries / kernel.queries) >=
             binder.device().limits().processors;
    };
    const AttentionKernel& kernel =
        *std::find_if(kernels.rbegin(), kernels.rend() - 1, fills_device);
    binder.dispatch(kernel.id,
                    {query, binder.bindable(key), binder.bindable(value), binder.bindable(mask),
                     binder.output(node.output(), order)},
                    words, {ceil_div(queries, kernel.queries), heads, batches},
                    2 * batches * heads * queries * keys * (key.dims[3] + value.dims[3]));
  };
}

Refusal claim_attention(Node node) {
  if (node.input(4) || node.input(6) || node.output(1) || node.output(2) || node.output(3) ||
      node.real("softcap") > 0) {
    return "caches, score outputs and soft caps need the decomposition";
  }
  for (const size_t input : {1, 2}) {
    if (const int64_t size = head_size(node, input);
        size <= 0 || size > kLargestHead || size % 4 != 0) {
      return "the head size must be a known multiple of 4, up to " + std::to_string(kLargestHead);
    }
  }
  for (const Operand operand : data_operands(node)) {
    if (operand.dtype() != DType::kFloat32 && operand.dtype() != DType::kBool) {
      return "no kernel for " + std::string(name_of(operand.dtype()));
    }
  }
  return std::nullopt;
}

Refusal check_attention_limits(Node node, const Limits& limits) {
  if (plain_shared_bytes(node, kFewestQueries) > limits.shared_memory_bytes) {
    return "heads of this size do not fit the device's shared memory";
  }
  return std::nullopt;
}

const Family kAttention{{.name = "Attention",
                         .claim = claim_attention,
                         .compile = compile_attention,
                         .halves = Halves::kRoundsThree,
                         .check_limits = check_attention_limits}};

}  // namespace
}  // namespace tenon::gpu
