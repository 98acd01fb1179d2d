// Attention in one kernel. What it declines is decomposed into products and a softmax.
#include <algorithm>
#include <cmath>

#include "gpu/glsl.hpp"
#include "gpu/ops/product.hpp"

namespace tenon::gpu {
namespace {

constexpr int kAttentionThreads = 128;
constexpr int kAttentionLanes = 8;
constexpr int64_t kLargestHead = 128;

enum class MaskKind { kNone, kFloat, kBool };

/// A configuration of glsl/attention.glsl.
struct AttentionBlock {
  int64_t key_quads;
  int64_t value_quads;
  int queries;

  /// Odd, so that neighbouring tokens lie in different memory banks.
  int64_t pitch() const { return std::max(key_quads, value_quads) | 1; }
  int64_t shared_bytes() const {
    return 16 * ((queries + 4 * kAttentionLanes) * pitch() + queries * (kAttentionLanes + 1)) +
           4 * queries * kAttentionLanes;
  }
};

/// The features of one head of the keys or the values; negative if unknown.
int64_t head_size(Node node, size_t input) {
  const Operand operand = node.input(input);
  if (operand.rank() == 3 && operand.dim(2) > 0) {
    return operand.dim(2) / node.integer("kv_num_heads");
  }
  return operand.rank() == 4 ? operand.dim(3) : -1;
}

/// Few queries in a workgroup fill the device sooner; more of them share the keys better.
std::vector<AttentionBlock> attention_blocks(Node node, const Limits& limits) {
  std::vector<AttentionBlock> blocks;
  for (const int queries : {16, 32}) {
    const AttentionBlock block{head_size(node, 1) / 4, head_size(node, 2) / 4, queries};
    if (blocks.empty() || block.shared_bytes() <= limits.shared_memory_bytes) {
      blocks.push_back(block);
    }
  }
  return blocks;
}

KernelSpec attention_spec(Node node, const AttentionBlock& block) {
  MaskKind mask = MaskKind::kNone;
  if (node.input(3)) {
    mask = node.input(3).dtype() == DType::kBool ? MaskKind::kBool : MaskKind::kFloat;
  }
  return {
      .name = "attention",
      .buffers = {reads("q", "vec4"), reads("k", "vec4"), reads("v", "vec4"),
                  reads("mask", mask == MaskKind::kBool ? "uint" : "float"), writes("y", "vec4")},
      .parameters = {{"uint", "heads"},
                     {"uint", "group_size"},
                     {"uint", "queries"},
                     {"uint", "keys"},
                     {"float", "scale"},
                     {"uint", "q_strides", 3},
                     {"uint", "k_strides", 3},
                     {"uint", "v_strides", 3},
                     {"uint", "mask_strides", 4}},
      .config = {{"KEY_QUADS", block.key_quads},
                 {"VALUE_QUADS", block.value_quads},
                 {"PITCH", block.pitch()},
                 {"LANES", kAttentionLanes},
                 {"OWN_QUERIES", block.queries * kAttentionLanes / kAttentionThreads},
                 {"CAUSAL", node.integer("is_causal") != 0},
                 {"MASK", static_cast<int>(mask)},
                 {"MASK_NONE", static_cast<int>(MaskKind::kNone)},
                 {"MASK_FLOAT", static_cast<int>(MaskKind::kFloat)}},
      .workgroup = {kAttentionThreads, 1, 1},
      .extensions = {"GL_EXT_control_flow_attributes"},
      .body = glsl("attention"),
  };
}

/// An input as [batch, heads, tokens, features], in aligned quads of features.
Tensor input_by_heads(Binder& binder, Node node, size_t input) {
  Tensor tensor = binder.input(node.input(input));
  const auto in_quads = [](int64_t cells) { return cells >= 0 && cells % 4 == 0; };
  if (tensor.stride(-1) != 1 || !in_quads(tensor.offset) ||
      !std::all_of(tensor.strides.begin(), tensor.strides.end() - 1, in_quads)) {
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
  const Tensor mask = binder.input(operand);
  const int64_t length = mask.rank() == 0 || mask.dim(-1) == 1 ? keys : mask.dim(-1);
  return mask.broadcast_to({query[0], query[1], query[2], length});
}

Lowering compile_attention(Compiler& compiler, Node node) {
  const std::vector<AttentionBlock> blocks = attention_blocks(node, compiler.device().limits());
  std::vector<KernelId> kernels;
  kernels.reserve(blocks.size());
  for (const AttentionBlock& block : blocks) {
    kernels.push_back(compiler.kernel(attention_spec(node, block)));
  }
  const float scale = node.has("scale") ? node.real("scale")
                                        : 1 / std::sqrt(static_cast<float>(head_size(node, 1)));

  return [=](Binder& binder) {
    const Tensor query = input_by_heads(binder, node, 0);
    const Tensor key = input_by_heads(binder, node, 1);
    const Tensor value = input_by_heads(binder, node, 2);
    const Tensor mask =
        node.input(3) ? mask_by_heads(binder, node.input(3), query.dims, key.dims[2]) : query;
    const int64_t keys = node.input(3) ? mask.dims[3] : key.dims[2];
    // Heads are nearly always joined again, which this order makes free.
    const Order order = node.input(1).rank() == 4 ? Order{0, 2, 1, 3} : plain_order(3);

    const int64_t batches = query.dims[0];
    const int64_t heads = query.dims[1];
    const int64_t queries = query.dims[2];
    std::vector<Word> words{heads, heads / key.dims[1], queries, keys, scale};
    for (const Tensor* tensor : {&query, &key, &value}) {
      words.insert(words.end(),
                   {tensor->strides[0] / 4, tensor->strides[1] / 4, tensor->strides[2] / 4});
    }
    words.insert(words.end(), mask.strides.begin(), mask.strides.end());

    const int64_t large_groups = batches * heads * (queries / blocks.back().queries);
    const size_t choice =
        2 * large_groups >= binder.device().limits().processors ? blocks.size() - 1 : 0;
    binder.dispatch(kernels[choice],
                    {query, bindable(binder, key), bindable(binder, value), bindable(binder, mask),
                     binder.output(node.output(), order)},
                    words, {ceil_div(queries, blocks[choice].queries), heads, batches},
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

const Family kAttention{{"Attention", claim_attention, compile_attention}};

}  // namespace
}  // namespace tenon::gpu
