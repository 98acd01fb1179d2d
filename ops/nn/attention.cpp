// Attention and RotaryEmbedding, by decomposition.
//
// Both take tensors as [batch, heads, tokens, features] or as [batch, tokens, heads * features].
#include <cmath>

#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

enum AttentionInput { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidLengths };
enum AttentionOutput { kAttended, kPresentKey, kPresentValue, kScores };

/// An input's shape as [batch, heads, tokens, features].
Shape shape_by_heads(const Inference& node, size_t input, const char* heads_attribute) {
  const Shape& shape = node.shape(input);
  require(shape.size() == 3 || shape.size() == 4, "input {} has rank {}, but must have rank 3 or 4",
          input, shape.size());
  if (shape.size() == 4) {
    return shape;
  }
  require(node.attributes().has(heads_attribute), "an input of rank 3 needs the attribute '{}'",
          heads_attribute);
  const int64_t heads = positive_attribute(node.attributes(), heads_attribute);
  return {shape[0], heads, shape[1], divide_evenly(shape[2], heads, "the hidden size")};
}

void attention_types(Inference& node) {
  require_type(node, kQuery, Types::kFloat);
  require_type(node, kValue, Types::kFloat);
  require_same_type(node, {kQuery, kKey, kPastKey});
  require_same_type(node, {kValue, kPastValue});
  require_type(node, kValidLengths, Types::kIndex);
  require(node.has_input(kPastKey) == node.has_input(kPastValue),
          "past_key and past_value must be given together");
  const int64_t stage = node.attributes().integer("qk_matmul_output_mode");
  require(stage >= 0 && stage <= 3, "attribute 'qk_matmul_output_mode' is {}, but must be 0 to 3",
          stage);
  node.set_dtype(kPresentValue, node.dtype(kValue));
}

/// A mask broadcasts to the scores, but its last axis may also stop short.
void require_mask_fits(const Inference& node, Shape scores) {
  if (node.has_input(kMask) && node.rank(kMask) > 0) {
    const Dim& length = node.shape(kMask).back();
    if ((scores.back() - length).range().high >= 0) {
      scores.back() = length;
    }
    require_broadcasts_to(node, kMask, scores);
  }
}

void attention_shapes(Inference& node) {
  require_rank(node, kKey, node.rank(kQuery));
  require_rank(node, kValue, node.rank(kQuery));
  const Shape query = shape_by_heads(node, kQuery, "q_num_heads");
  const Shape key = shape_by_heads(node, kKey, "kv_num_heads");
  const Shape value = shape_by_heads(node, kValue, "kv_num_heads");

  const Dim batch = unify(unify(query[0], key[0], "the batch sizes of the queries and the keys"),
                          value[0], "the batch sizes of the queries and the values");
  const Dim key_heads = unify(key[1], value[1], "the numbers of key and value heads");
  const Dim features = unify(query[3], key[3], "the head sizes of the queries and the keys");
  Dim length = unify(key[2], value[2], "the numbers of keys and values");
  if (query[1] != key_heads) {
    divide_evenly(query[1], key_heads, "the query heads");
  }
  if (node.has_input(kPastKey)) {
    const Dim past = shape_of_rank(node, kPastKey, 4)[2];
    require_shape(node, kPastKey, {batch, key_heads, past, features}, "past_key");
    require_shape(node, kPastValue, {batch, key_heads, past, value[3]}, "past_value");
    length = past + length;
  }
  const Shape scores{batch, query[1], query[2], length};
  require_mask_fits(node, scores);
  require_shape(node, kValidLengths, {batch}, "nonpad_kv_seqlen");

  node.set_shape(kAttended, node.rank(kQuery) == 3 ? Shape{batch, query[2], query[1] * value[3]}
                                                   : Shape{batch, query[1], query[2], value[3]});
  node.set_shape(kPresentKey, {batch, key_heads, length, features});
  node.set_shape(kPresentValue, {batch, key_heads, length, value[3]});
  node.set_shape(kScores, scores);
}

Value* swap_heads_and_tokens(Builder& builder, Value* x) {
  return transpose(builder, x, {0, 2, 1, 3});
}

Value* input_by_heads(Builder& builder, const Node& node, size_t input, const char* heads) {
  Value* x = node.input(input);
  if (rank_of(x) == 4) {
    return x;
  }
  return swap_heads_and_tokens(builder, split_axis(builder, x, 2, node.attributes.integer(heads)));
}

Value* after_past(Builder& builder, const Node& node, size_t input, size_t past) {
  Value* x = input_by_heads(builder, node, input, "kv_num_heads");
  return node.input(past) != nullptr ? concat(builder, {node.input(past), x}, 2) : x;
}

/// A product in which each head of `shared` serves a group of successive heads of x.
Value* grouped_matmul(Builder& builder, Value* x, Value* shared) {
  if (x->type.shape->at(1) == shared->type.shape->at(1)) {
    return builder.add("MatMul", {x, shared});
  }
  // The heads of a group are stacked as the rows of one matrix, so `shared` is not repeated.
  Value* groups = size_of(builder, shared, 1);
  Value* group_size = builder.add("Div", {size_of(builder, x, 1), groups});
  Value* rows = builder.add("Mul", {group_size, size_of(builder, x, 2)});
  Value* stacked =
      reshape_to(builder, x, {size_of(builder, x, 0), groups, rows, size_of(builder, x, 3)});
  return reshape_to(builder, builder.add("MatMul", {stacked, shared}),
                    {sizes_of(builder, x, 0, 3), size_of(builder, shared, 3)});
}

Value* scaled_queries(Builder& builder, const Node& node, Value* query) {
  if (node.attributes.has("scale")) {
    return with_scalar(builder, "Mul", query, node.attributes.real("scale"));
  }
  Value* features = cast(builder, size_of(builder, query, 3), query->type.dtype);
  return builder.add("Div", {query, builder.add("Sqrt", {features})});
}

/// 0 where `allowed`, and elsewhere minus infinity.
Value* exclusion_bias(Builder& builder, Value* allowed, const Value* scores) {
  return builder.add(
      "Where", {allowed, scalar_like(builder, scores, 0), scalar_like(builder, scores, -HUGE_VAL)});
}

/// Keys past the end of a short mask are excluded, except that a length of 1 broadcasts.
Value* mask_bias(Builder& builder, Value* mask, Value* scores) {
  Value* bias = mask->type.dtype == DType::kBool ? exclusion_bias(builder, mask, scores)
                                                 : cast(builder, mask, scores->type.dtype);
  const Shape& shape = *mask->type.shape;
  if (shape.empty() || shape.back() == 1 || shape.back() == scores->type.shape->back()) {
    return bias;
  }
  Value* none = builder.integers({0});
  Value* length = size_of(builder, mask, -1);
  Value* missing = builder.add("Sub", {size_of(builder, scores, -1), length});
  // A mask that is too long is not cut, so that it fails to broadcast.
  missing = with_scalar(builder, "Max", missing, 0);
  missing = builder.add("Where", {with_scalar(builder, "Equal", length, 1), none, missing});
  return builder.add("Pad", {bias, concat(builder, {none, missing}, 0),
                             scalar_like(builder, scores, -HUGE_VAL), builder.integers({-1})});
}

Value* masked_scores(Builder& builder, const Node& node, Value* scores) {
  Values biases;
  const auto allow_keys = [&](const char* comparison, Value* bound) {
    Value* allowed = builder.add(comparison, {positions_along(builder, scores, 3), bound});
    biases.push_back(exclusion_bias(builder, allowed, scores));
  };
  if (Value* mask = node.input(kMask)) {
    biases.push_back(mask_bias(builder, mask, scores));
  }
  if (node.attributes.flag("is_causal")) {
    Value* own = positions_along(builder, scores, 2);
    if (Value* past = node.input(kPastKey)) {
      own = builder.add("Add", {own, size_of(builder, past, 2)});
    }
    allow_keys("LessOrEqual", along_axis(builder, own, 2, 4));
  }
  if (Value* lengths = node.input(kValidLengths)) {
    allow_keys("Less", along_axis(builder, cast(builder, lengths, DType::kInt64), 0, 4));
  }
  for (Value* bias : biases) {
    scores = builder.add("Add", {scores, bias});
  }
  return scores;
}

Value* capped_scores(Builder& builder, const Node& node, Value* scores) {
  const float cap = node.attributes.real("softcap");
  if (cap <= 0) {
    return scores;
  }
  Value* squashed = builder.add("Tanh", {with_scalar(builder, "Div", scores, cap)});
  return with_scalar(builder, "Mul", squashed, cap);
}

Value* attention_weights(Builder& builder, const Node& node, Value* scores) {
  const DType dtype = scores->type.dtype;
  if (node.attributes.has("softmax_precision") &&
      dtype_attribute(node.attributes, "softmax_precision") == DType::kFloat64) {
    scores = cast(builder, scores, DType::kFloat64);
  }
  return cast(builder, builder.add("Softmax", {scores}), dtype);
}

Values decompose_attention(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Value* query = at_least_float32(builder, input_by_heads(builder, node, kQuery, "q_num_heads"));
  Value* key = after_past(builder, node, kKey, kPastKey);
  Value* value = after_past(builder, node, kValue, kPastValue);
  const DType dtype = query->type.dtype;

  Value* columns = transpose(builder, cast(builder, key, dtype), {0, 1, 3, 2});
  Values stages{grouped_matmul(builder, scaled_queries(builder, node, query), columns)};
  for (const auto stage : {masked_scores, capped_scores, attention_weights}) {
    stages.push_back(stage(builder, node, stages.back()));
  }
  Value* y = grouped_matmul(builder, stages.back(), cast(builder, value, dtype));
  if (rank_of(node.input(kQuery)) == 3) {
    y = merge_axes(builder, swap_heads_and_tokens(builder, y), 2);
  }
  Value* scores = stages[node.attributes.integer("qk_matmul_output_mode")];
  return as_outputs(builder, node, {y, key, value, scores});
}

void rotary_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  require_same_type(node, {0, 1, 2});
  require_type(node, 3, Types::kIndex);
}

/// The number of features of a head that are rotated; the rest pass through.
Dim rotated_features(const Attributes& attributes, const Dim& features) {
  const int64_t given = attributes.integer("rotary_embedding_dim");
  require(given >= 0 && given <= features.range().high,
          "attribute 'rotary_embedding_dim' is {}, but must be from 0 to the head size", given);
  return given > 0 ? given : features;
}

void rotary_shapes(Inference& node) {
  const Shape x = shape_by_heads(node, 0, "num_heads");
  const Dim pairs =
      divide_evenly(rotated_features(node.attributes(), x[3]), 2, "the rotated features");
  require_rank(node, 1, node.has_input(3) ? 2 : 3);
  require_shape(node, 2, node.shape(1), "sin_cache");
  unify(node.shape(1).back(), pairs, "the width of the caches and half the rotated features");
  if (node.has_input(3)) {
    require_rank(node, 3, 2);
    require_broadcasts_to(node, 3, {x[0], x[2]});
  } else {
    require_broadcasts_to(node, 1, {x[0], x[2], pairs});
  }
  node.set_shape(0, node.shape(0));
}

/// Rotates pairs of features of a tensor of rank 4, by angles that broadcast to half of it.
Value* rotate_pairs(Builder& builder, Value* x, Value* cos, Value* sin, int64_t pairs,
                    bool interleaved) {
  const int64_t member_axis = interleaved ? 4 : 3;
  const Ints pairing = interleaved ? Ints{pairs, 2} : Ints{2, pairs};
  Value* members = reshape_to(builder, x, {sizes_of(builder, x, 0, 3), builder.integers(pairing)});
  Value* real = slice(builder, members, member_axis, 0, 1);
  Value* imaginary = slice(builder, members, member_axis, 1, 2);
  cos = unsqueeze(builder, cos, {member_axis});
  sin = unsqueeze(builder, sin, {member_axis});
  const auto times = [&](Value* left, Value* right) { return builder.add("Mul", {left, right}); };
  const Values rotated{builder.add("Sub", {times(real, cos), times(imaginary, sin)}),
                       builder.add("Add", {times(real, sin), times(imaginary, cos)})};
  return merge_axes(builder, concat(builder, rotated, member_axis), 3);
}

Values decompose_rotary(Builder& builder, const Node& node) {
  if (!has_known_ranks(node) || !node.input(1)->type.shape->back().is_constant()) {
    return {};
  }
  const int64_t pairs = node.input(1)->type.shape->back().value();
  const bool merged = rank_of(node.input(0)) == 3;
  Value* x = at_least_float32(builder, node.input(0));

  if (merged) {
    x = split_axis(builder, x, 2, node.attributes.integer("num_heads"));
  }
  const auto for_every_head = [&](Value* cache) {
    if (Value* positions = node.input(3)) {
      cache = builder.add("Gather", {cache, positions});
    }
    return unsqueeze(builder, at_least_float32(builder, cache), {merged ? 2 : 1});
  };
  Value* cos = for_every_head(node.input(1));
  Value* sin = for_every_head(node.input(2));

  const bool whole =
      !node.attributes.flag("rotary_embedding_dim") || x->type.shape->back() == 2 * pairs;
  Value* y = rotate_pairs(builder, whole ? x : slice(builder, x, 3, 0, 2 * pairs), cos, sin, pairs,
                          node.attributes.flag("interleaved"));
  if (!whole) {
    y = concat(builder, {y, slice(builder, x, 3, 2 * pairs, INT64_MAX)}, 3);
  }
  return as_outputs(builder, node, {merged ? merge_axes(builder, y, 2) : y});
}

}  // namespace

void add_attention_operators(OperatorSet& operators) {
  operators.add({
      .name = "Attention",
      .inputs = {3, 7},
      .outputs = {1, 4},
      .attributes = {{"is_causal", 0},
                     {"softcap", 0.0F},
                     {"qk_matmul_output_mode", 0},
                     optional_attribute<float>("scale"),
                     optional_attribute<int64_t>("q_num_heads"),
                     optional_attribute<int64_t>("kv_num_heads"),
                     optional_attribute<int64_t>("softmax_precision")},
      .traits = kComputeBound,
      .types = attention_types,
      .shapes = attention_shapes,
      .decompose = decompose_attention,
  });
  operators.add({
      .name = "RotaryEmbedding",
      .inputs = {3, 4},
      .attributes = {{"interleaved", 0},
                     {"rotary_embedding_dim", 0},
                     optional_attribute<int64_t>("num_heads")},
      .types = rotary_types,
      .shapes = rotary_shapes,
      .decompose = decompose_rotary,
  });
}

}  // namespace tenon
