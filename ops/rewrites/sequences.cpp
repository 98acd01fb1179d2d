// A sequence that is made only to be taken apart, as exporters do for split, unbind and lists,
// becomes tensor operators. Those keep their shapes, and backends can run them.
#include "ops/rewrites/rewrite.hpp"
#include "ops/support/indexing.hpp"

namespace tenon {
namespace {

/// Each item that is read makes a Split with all the outputs, until equal nodes are merged.
constexpr int64_t kMaxSplitParts = 256;
/// Each reader of a sequence lists its items anew.
constexpr size_t kMaxListedItems = 2048;

bool is_made_by(const Value* value, std::string_view op) {
  return value->producer != nullptr && value->producer->is(op);
}

/// The items of a sequence that is written out, or appended to one at a time.
std::optional<Values> listed_items(const Value* sequence) {
  Values appended;
  while (is_made_by(sequence, "SequenceInsert") && sequence->producer->input(2) == nullptr &&
         appended.size() < kMaxListedItems) {
    appended.push_back(sequence->producer->input(1));
    sequence = sequence->producer->input(0);
  }
  if ((!is_made_by(sequence, "SequenceConstruct") && !is_made_by(sequence, "SequenceEmpty")) ||
      sequence->producer->inputs.size() > kMaxListedItems) {
    return std::nullopt;
  }
  Values items = sequence->producer->inputs;
  items.insert(items.end(), appended.rbegin(), appended.rend());
  return items;
}

/// Empty unless `position` is a constant that names one of `count` items.
std::optional<int64_t> item_index(const Value* position, int64_t count) {
  const std::optional<Ints> known = constant_integers(position);
  if (!known || known->size() != 1 || known->front() < -count || known->front() >= count) {
    return std::nullopt;
  }
  return known->front() < 0 ? known->front() + count : known->front();
}

Values take_listed_item(Patcher& /*patcher*/, const Node& node) {
  const std::optional<Values> items = listed_items(node.input(0));
  const auto index = items ? item_index(node.input(1), std::ssize(*items)) : std::nullopt;
  return index ? Values{(*items)[*index]} : Values{};
}

Values join_listed_items(Patcher& patcher, const Node& node) {
  std::optional<Values> items = listed_items(node.input(0));
  if (!items || items->empty()) {
    return {};
  }
  const int64_t axis = node.attributes.integer("axis");
  if (node.attributes.flag("new_axis")) {
    for (Value*& item : *items) {
      item = unsqueeze(patcher, item, {axis});
    }
  }
  return {patcher.add("Concat", *items, {{"axis", axis}})};
}

Values take_layer(Patcher& patcher, const Node& split, Value* position) {
  Value* index = as_scalar(patcher, position);
  if (split.attributes.flag("keepdims")) {
    index = unsqueeze(patcher, index, {0});
  }
  const int64_t axis = split.attributes.integer("axis");
  return {patcher.add("Gather", {split.input(0), index}, {{"axis", axis}})};
}

Values take_chunk(Patcher& patcher, const Node& split, const Value* position) {
  const std::optional<Ints> chunk = constant_integers(split.input(1));
  const std::optional<Shape>& shape = split.input(0)->type.shape;
  if (!chunk || chunk->front() <= 0 || !shape) {
    return {};
  }
  const int64_t axis = normalize_axis(split.attributes.integer("axis"), std::ssize(*shape));
  const int64_t length = chunk->front();
  const Dim count = ceil_div((*shape)[axis], length);
  const auto index = count.is_constant() ? item_index(position, count.value()) : std::nullopt;
  if (!index) {
    return {};
  }
  return {
      slice(patcher, split.input(0), axis, *index * length, (Dim(*index + 1) * length).value())};
}

Values take_part(Patcher& patcher, const Node& split, const Value* position) {
  const std::optional<Ints> dims = split.input(1)->type.static_dims();
  if (!dims || dims->size() != 1 || dims->front() > kMaxSplitParts) {
    return {};
  }
  const std::optional<int64_t> index = item_index(position, dims->front());
  if (!index) {
    return {};
  }
  Value* lengths = cast(patcher, split.input(1), DType::kInt64);
  const int64_t axis = split.attributes.integer("axis");
  return {patcher.add_many(dims->front(), "Split", {split.input(0), lengths}, {{"axis", axis}})
              .at(*index)};
}

Values take_split_item(Patcher& patcher, const Node& node) {
  if (!is_made_by(node.input(0), "SplitToSequence")) {
    return {};
  }
  const Node& split = *node.input(0)->producer;
  if (split.input(1) == nullptr) {
    return take_layer(patcher, split, node.input(1));
  }
  return rank_of(split.input(1)) == 0 ? take_chunk(patcher, split, node.input(1))
                                      : take_part(patcher, split, node.input(1));
}

}  // namespace

Rewrites sequence_rewrites() {
  return {
      {"take an item of a list", {"SequenceAt"}, take_listed_item},
      {"take a part of a tensor", {"SequenceAt"}, take_split_item},
      {"join the items of a list", {"ConcatFromSequence"}, join_listed_items},
  };
}

}  // namespace tenon
