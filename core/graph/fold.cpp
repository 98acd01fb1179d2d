#include "core/graph/fold.hpp"

#include <algorithm>
#include <cmath>

#include "core/graph/detached_node.hpp"
#include "core/graph/evaluate.hpp"
#include "core/graph/inference.hpp"

namespace tenon {
namespace {

/// Folding may not turn small constants into one that is larger than this.
constexpr size_t kMaxFoldedGrowthBytes = size_t{4} << 20;
/// Reading a deferred constant repeats the work of all those behind it, once for each path that
/// leads to them, so there are never many.
constexpr int kMaxDeferredDepth = 8;
/// A node that takes no more work than this to fold costs about as much to keep.
constexpr double kTrivialFoldingWork = 4 * kSmallConstantBytes;
/// The newest constant is kept whatever its size.
constexpr size_t kMaxRecentBytes = size_t{64} << 20;

bool is_foldable(const Node& node, std::span<const Fact* const> inputs) {
  if (node.op->control || node.op->has(kRandom) || node.op->has(kNeverFolded) ||
      node.op->has(kSuperlinear)) {
    return false;
  }
  return std::all_of(inputs.begin(), inputs.end(), [&node](const Fact* input) {
    return input == nullptr || input->constant ||
           (node.op->has(kReadsOnlyShapes) && input->type.static_dims());
  });
}

/// An estimate, in bytes computed, of what it takes to fold a node with its inputs at hand.
double folding_work(const Node& node, double input_bytes, double output_bytes,
                    size_t highest_rank) {
  // An input may only be sampled, but each of many may be broadcast to the whole output.
  // Finding an element also takes a step for each axis.
  const size_t passes = (1 + node.inputs.size() / 8) * (1 + highest_rank / 8);
  double work = input_bytes / 4 + output_bytes * static_cast<double>(passes);
  if (node.op->has(kComputeBound)) {
    // The multiply-adds of a product are the root of the sizes of its three matrices, multiplied.
    double largest = 0;
    double second = 0;
    for (const Value* input : node.inputs) {
      const double size = input != nullptr ? static_cast<double>(input->constant->size()) : 0;
      second = std::max(second, std::min(size, largest));
      largest = std::max(largest, size);
    }
    work += std::sqrt(largest * second * output_bytes) / 4;
  }
  return work;
}

void fold_now(const Node& node, const OperatorSet& operators, std::span<const Fact* const> inputs,
              std::span<Fact* const> outputs, RecentConstants& recent) {
  std::vector<Fact> residents(inputs.size());
  std::vector<const Fact*> arguments(inputs.begin(), inputs.end());
  for (size_t index = 0; index < inputs.size() && !node.op->has(kReadsOnlyShapes); ++index) {
    const Fact* input = inputs[index];
    if (input != nullptr && !input->constant->is_small() && node.inputs[index]->uses.size() > 1) {
      residents[index] = Fact::of(recent.resident(input->constant));
      arguments[index] = &residents[index];
    }
  }
  const std::vector<Tensor> results = evaluate(node, operators, arguments, outputs);
  for (size_t index = 0; index < results.size(); ++index) {
    *outputs[index] = Fact::of(std::make_shared<Constant>(results[index]));
  }
}

/// A transposed matrix is offered as the bytes of the original.
std::optional<StoredBytes> stored_result(const Node& node, std::span<const Fact* const> inputs) {
  if (!node.op->has(kTransposes) || inputs.front()->constant->dims().size() != 2) {
    return std::nullopt;
  }
  std::optional<StoredBytes> stored = inputs.front()->constant->stored();
  const bool swaps = !node.attributes.has("perm") || node.attributes.integers("perm") == Ints{1, 0};
  if (!stored || !swaps) {
    return std::nullopt;
  }
  stored->transposed = !stored->transposed;
  return stored;
}

}  // namespace

ConstantPtr RecentConstants::resident(const ConstantPtr& constant) {
  for (const auto& [original, copy] : entries_) {
    if (original == constant) {
      return copy;
    }
  }
  while (!entries_.empty() && bytes_ + constant->bytes() > kMaxRecentBytes) {
    bytes_ -= entries_.front().first->bytes();
    entries_.pop_front();
  }
  entries_.emplace_back(constant, std::make_shared<Constant>(constant->load()));
  bytes_ += constant->bytes();
  return entries_.back().second;
}

void fold(const Node& node, const OperatorSet& operators, std::span<const Fact* const> inputs,
          std::span<Fact* const> outputs, RecentConstants& recent) {
  if (!is_foldable(node, inputs)) {
    return;
  }
  size_t input_bytes = 0;
  size_t highest_rank = 0;
  int depth = 1;
  double work_behind = 0;
  double repeated_work = 0;
  for (const Value* input : node.inputs) {
    if (input != nullptr && input->constant) {
      input_bytes += input->constant->bytes();
      highest_rank = std::max(highest_rank, input->constant->dims().size());
      depth += input->constant->depth();
      work_behind += input->constant->work();
      repeated_work += input->uses.size() > 1 ? input->constant->work() : 0;
    }
  }
  const bool data_dependent = node.op->has(kDataDependent);
  size_t output_bytes = 0;
  for (const Fact* output : outputs) {
    const std::optional<Ints> dims = output->type.static_dims();
    if (!dims && (!data_dependent || input_bytes > kMaxFoldedGrowthBytes)) {
      return;
    }
    output_bytes += dims ? byte_count(output->type.dtype, checked_element_count(*dims)) : 0;
    highest_rank = std::max(highest_rank, dims ? dims->size() : 0);
  }
  // Twice the inputs, so that float16 weights can be widened.
  if (output_bytes > std::max(2 * input_bytes, kMaxFoldedGrowthBytes)) {
    return;
  }
  const double work = folding_work(node, input_bytes, output_bytes, highest_rank);
  if (work + repeated_work > kTrivialFoldingWork &&
      !LimitScope::take_folding_work(work + repeated_work)) {
    return;
  }

  if (data_dependent || outputs.size() > 1 || output_bytes <= kSmallConstantBytes ||
      depth > kMaxDeferredDepth) {
    fold_now(node, operators, inputs, outputs, recent);
    return;
  }
  const auto fetch = [copy = std::make_shared<DetachedNode>(node, inputs), &operators] {
    try {
      return evaluate_in_graph(copy->node(), operators, 0).front();
    } catch (const Error&) {
      rethrow_at(copy->node());
    }
  };
  const Type& type = outputs.front()->type;
  outputs.front()->constant =
      std::make_shared<Constant>(type.dtype, *type.static_dims(), fetch,
                                 stored_result(node, inputs), depth, work + work_behind);
}

}  // namespace tenon
