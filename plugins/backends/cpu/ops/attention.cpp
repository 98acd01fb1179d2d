// Attention, one block of queries and keys at a time, with a running softmax: no more of the score
// matrix than one block ever exists.
#include "cpu/kernels/attention.hpp"

#include <cmath>
#include <limits>

#include "cpu/engine/binder.hpp"
#include "cpu/ops/multiplier.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kMaxQueryBlock = 64;
constexpr int64_t kKeyBlock = 8 * kWidestPanel;
constexpr int64_t kFewQueries = 4;  // up to which keys and values are not packed

/// Every tensor is [batch, heads, tokens, features], with its features contiguous.
struct AttentionOperands {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;  // over [batch, heads, queries, some keys]; may have no address
  Tensor output;
  float scale;
  bool is_causal;
};

class AttentionStep {
 public:
  AttentionStep(Binder& binder, const AttentionOperands& operands)
      : machine_(binder.machine()),
        kernels_(attention_kernels(machine_.isa)),
        operands_(operands),
        queries_(operands.query.dims[2]),
        keys_(operands.key.dims[2]),
        features_(operands.key.dims[3]),
        outputs_(operands.value.dims[3]),
        packs_(queries_ > kFewQueries),
        factors_(packs_ && choose_factors(machine_, features_, outputs_) == Factors::kBfloat16
                     ? choose_factors(machine_, keys_, outputs_)
                     : Factors::kFloat32),
        // Whole register tiles of either precision.
        query_block_(factors_ == Factors::kBfloat16 ? kMaxQueryBlock : 48),
        multiplier_(binder, factors_, query_block_, std::max(features_, kKeyBlock)),
        // Rows whose distance is a power of two would compete for the same cache sets.
        score_stride_(round_up(std::min(keys_, kKeyBlock), 32) + 16) {
    const auto floats = [&binder](int64_t count) { return binder.workspace(count * kFloatBytes); };
    packed_keys_ = floats(packs_ ? packed_size(machine_, factors_, features_, keys_) : 0);
    packed_values_ = floats(packs_ ? packed_size(machine_, factors_, keys_, outputs_) : 0);
    scores_ = floats(query_block_ * score_stride_);
    totals_ = floats(query_block_ * outputs_);
    biases_ = floats(kKeyBlock);
  }

  int64_t flops() const {
    return capped_product({2, operands_.query.dims.product(0, 3), keys_, features_ + outputs_});
  }

  void operator()(const Frame& frame) const {
    const int64_t heads = operands_.query.dims[1];
    const int64_t group_size = heads / operands_.key.dims[1];
    const int64_t all_heads = operands_.query.dims[0] * heads;
    // Whole heads where they share out evenly, since each thread packs the keys that it uses.
    const int threads = machine_.pool.size();
    const int64_t blocks = ceil_div(queries_, query_block_);
    const int64_t cuts = all_heads % threads == 0 || all_heads > 8 * threads
                             ? 1
                             : std::min<int64_t>(blocks, threads);
    const int64_t cost = flops() / (all_heads * cuts) / 16 + keys_ * (features_ + outputs_);

    frame.parallel(all_heads * cuts, cost, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t batch = task / cuts / heads;
        const int64_t head = task / cuts % heads;
        const Head view{frame, worker, batch, head, head / group_size};
        if (packs_ && (task == begin || task % (cuts * group_size) == 0)) {
          pack(view);
        }
        for (int64_t block = task % cuts; block < blocks; block += cuts) {
          attend(view, block * query_block_,
                 std::min(query_block_, queries_ - block * query_block_));
        }
      }
    });
  }

 private:
  struct Head {
    const Frame& frame;
    int worker;
    int64_t batch;
    int64_t index;
    int64_t shared_index;  // of its keys and values

    template <class T = float>
    T* token(const Tensor& tensor, int64_t head, int64_t position) const {
      return frame.data<T>(tensor) + batch * tensor.strides[0] + head * tensor.strides[1] +
             position * tensor.strides[2];
    }
    float* memory(Workspace workspace) const { return frame.data(workspace, worker); }
  };

  int64_t block_size(int64_t first) const { return std::min(kKeyBlock, keys_ - first); }
  float* key_block(const Head& head, int64_t first) const {
    return head.memory(packed_keys_) + packed_size(machine_, factors_, features_, first);
  }
  float* value_block(const Head& head, int64_t first) const {
    return head.memory(packed_values_) + packed_size(machine_, factors_, first, outputs_);
  }

  void pack(const Head& head) const {
    const Tensor& key = operands_.key;
    const Tensor& value = operands_.value;
    for (int64_t first = 0; first < keys_; first += kKeyBlock) {
      const int64_t count = block_size(first);
      pack_matrix_here(machine_, factors_,
                       {head.token(key, head.shared_index, first), features_, count, key.strides[3],
                        key.strides[2]},
                       key_block(head, first));
      pack_matrix_here(machine_, factors_,
                       {head.token(value, head.shared_index, first), count, outputs_,
                        value.strides[2], value.strides[3]},
                       value_block(head, first));
    }
  }

  /// The number of keys, from the first on, that a query may see.
  int64_t reach(int64_t query) const {
    const int64_t masked = operands_.mask.address ? operands_.mask.dims[3] : keys_;
    return operands_.is_causal ? std::min(masked, query + 1) : masked;
  }

  const float* bias(const Head& head, int64_t query, int64_t first, int64_t count) const {
    const Tensor& mask = operands_.mask;
    if (!mask.address) {
      return nullptr;
    }
    if (mask.dtype == DType::kFloat32) {
      return head.token(mask, head.index, query) + first;
    }
    float* biases = head.memory(biases_);
    kernels_.exclusions(head.token<uint8_t>(mask, head.index, query) + first, count, biases);
    return biases;
  }

  void compute_scores(const Head& head, int64_t first_query, int64_t rows, int64_t first,
                      int64_t count) const {
    const Tensor& query = operands_.query;
    float* scores = head.memory(scores_);
    if (packs_) {
      multiplier_.here(head.frame, head.worker,
                       {.rows = rows,
                        .columns = count,
                        .depth = features_,
                        .a = head.token(query, head.index, first_query),
                        .a_rows = query.strides[2],
                        .b = key_block(head, first),
                        .output = {scores},
                        .c_rows = score_stride_});
      return;
    }
    for (int64_t row = 0; row < rows; ++row) {
      kernels_.score(head.token(query, head.index, first_query + row),
                     head.token(operands_.key, head.shared_index, first), operands_.key.strides[2],
                     count, features_, scores + row * score_stride_);
    }
  }

  void gather_values(const Head& head, int64_t rows, int64_t first, int64_t count) const {
    const float* weights = head.memory(scores_);
    float* totals = head.memory(totals_);
    if (packs_) {
      multiplier_.here(head.frame, head.worker,
                       {.rows = rows,
                        .columns = outputs_,
                        .depth = count,
                        .a = weights,
                        .a_rows = score_stride_,
                        .b = value_block(head, first),
                        .unused_depth = block_size(first) - count,
                        .output = {.data = totals, .addend = totals},
                        .c_rows = outputs_});
      return;
    }
    for (int64_t row = 0; row < rows; ++row) {
      kernels_.gather(weights + row * score_stride_,
                      head.token(operands_.value, head.shared_index, first),
                      operands_.value.strides[2], count, outputs_, totals + row * outputs_);
    }
  }

  void attend(const Head& head, int64_t first_query, int64_t rows) const {
    float* scores = head.memory(scores_);
    float* totals = head.memory(totals_);
    RunningSoftmax softmax[kMaxQueryBlock];
    std::fill_n(softmax, rows, RunningSoftmax{std::numeric_limits<float>::lowest(), 0});
    std::fill_n(totals, rows * outputs_, 0.0F);

    for (int64_t first = 0; first < reach(first_query + rows - 1); first += kKeyBlock) {
      // Whole panels of keys, as they were packed, but none that no query can see.
      const int64_t count = std::min(block_size(first),
                                     round_up(reach(first_query + rows - 1) - first, kWidestPanel));
      compute_scores(head, first_query, rows, first, count);
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t query = first_query + row;
        const int64_t visible = std::clamp<int64_t>(reach(query) - first, 0, count);
        const ScoreRow line{scores + row * score_stride_, count, visible,
                            bias(head, query, first, visible)};
        const float shrink = kernels_.weigh(line, operands_.scale, softmax[row]);
        if (first > 0) {
          kernels_.scale(totals + row * outputs_, shrink, outputs_, totals + row * outputs_);
        }
      }
      gather_values(head, rows, first, count);
    }
    for (int64_t row = 0; row < rows; ++row) {
      kernels_.scale(totals + row * outputs_, keys_ > 0 ? 1 / softmax[row].sum : 0, outputs_,
                     head.token(operands_.output, head.index, first_query + row));
    }
  }

  const Machine& machine_;
  const AttentionKernels& kernels_;
  AttentionOperands operands_;
  int64_t queries_;
  int64_t keys_;
  int64_t features_;
  int64_t outputs_;
  bool packs_;
  Factors factors_;
  int64_t query_block_;
  Multiplier multiplier_;
  int64_t score_stride_;
  Workspace packed_keys_;
  Workspace packed_values_;
  Workspace scores_;
  Workspace totals_;
  Workspace biases_;
};

Tensor with_contiguous_rows(Binder& binder, const Tensor& tensor) {
  const bool is_contiguous = tensor.strides[-1] == 1 || tensor.dims[-1] == 1;
  return is_contiguous ? tensor : binder.arranged(tensor, plain_order(tensor.rank()));
}

/// From [batch, tokens, heads * features], unless it has four axes already.
Tensor by_heads(const Tensor& tensor, Node node, const char* heads_attribute) {
  if (tensor.rank() == 4) {
    return tensor;
  }
  const int64_t heads = node.integer(heads_attribute);
  const int64_t features = tensor.dims[2] / heads;
  return {tensor.dtype,
          {tensor.dims[0], heads, tensor.dims[1], features},
          {tensor.strides[0], features, tensor.strides[1], 1},
          tensor.address};
}

/// A mask that stops short of the last key excludes the rest, but a length of 1 broadcasts.
Tensor mask_by_heads(Binder& binder, Operand operand, const Dims& query, int64_t keys) {
  Tensor mask = binder.input(operand);
  Dims own = mask.dims.empty() ? Dims{1} : mask.dims;
  own[-1] = own[-1] == 1 ? keys : own[-1];
  mask = with_contiguous_rows(binder, mask.broadcast_to(own));
  return mask.broadcast_to({query[0], query[1], query[2], own[-1]});
}

Kernel compile_attention(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const auto input = [&](size_t slot, const char* heads_attribute) {
      return by_heads(with_contiguous_rows(binder, binder.input(node.input(slot))), node,
                      heads_attribute);
    };
    AttentionOperands operands{input(0, "q_num_heads"), input(1, "kv_num_heads"),
                               input(2, "kv_num_heads")};
    if (node.input(3)) {
      operands.mask =
          mask_by_heads(binder, node.input(3), operands.query.dims, operands.key.dims[2]);
    }
    // Heads are nearly always joined again, which this order makes free.
    const Order order = binder.dims(node.output()).size() == 4 ? Order{0, 2, 1, 3} : plain_order(3);
    operands.output = by_heads(binder.output(node.output(), order), node, "q_num_heads");
    const int64_t features = std::max<int64_t>(operands.query.dims[3], 1);
    operands.scale =
        node.has("scale") ? node.real("scale") : 1 / std::sqrt(static_cast<float>(features));
    operands.is_causal = node.integer("is_causal") != 0;

    const AttentionStep step(binder, operands);
    binder.step("attention", step.flops(), step);
  };
}

Refusal claim_attention(Node node) {
  if (node.input(4) || node.input(6) || node.output(1) || node.output(2) || node.output(3)) {
    return "caches and score outputs need the decomposition";
  }
  if (node.real("softcap") > 0) {
    return "a soft cap needs the decomposition";
  }
  for (size_t slot = 0; slot < 4; ++slot) {
    const Operand operand = node.input(slot);
    if (operand && operand.dtype() != DType::kFloat32 && operand.dtype() != DType::kBool) {
      return "no kernel for " + std::string(name_of(operand.dtype()));
    }
  }
  return std::nullopt;
}

const Family kAttention{{"Attention", claim_attention, compile_attention}};

}  // namespace
}  // namespace tenon::cpu
