// Einsum, as transpositions, sums and matrix products.
#include <algorithm>
#include <map>

#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

/// One for each axis: a letter, or for an axis under an ellipsis, its negative index within it.
using Labels = Ints;

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

constexpr std::string_view kEllipsis = "...";

bool has_label(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

/// Those of `labels` that are, or are not, among `others`.
Labels labels_where(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](int64_t label) { return has_label(others, label) != among; });
  return labels;
}

Labels chained(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Labels parse_letters(std::string_view text) {
  for (const char letter : text) {
    require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
            "the equation has '{}' in place of a letter", letter);
  }
  return {text.begin(), text.end()};
}

Labels parse_term(std::string_view term, int64_t ellipsis_rank) {
  const size_t dots = term.find(kEllipsis);
  if (dots == std::string_view::npos) {
    return parse_letters(term);
  }
  return chained(chained(parse_letters(term.substr(0, dots)), iota(-ellipsis_rank, 0)),
                 parse_letters(term.substr(dots + kEllipsis.size())));
}

/// The ellipsis, and then the letters that appear once, in alphabetical order.
Labels implicit_output(Labels all, int64_t ellipsis_rank) {
  std::sort(all.begin(), all.end());
  Labels output = iota(-ellipsis_rank, 0);
  for (const int64_t label : all) {
    const auto [first, last] = std::equal_range(all.begin(), all.end(), label);
    if (label > 0 && last - first == 1) {
      output.push_back(label);
    }
  }
  return output;
}

Equation parse_equation(std::string text, const Ints& ranks) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  const int64_t term_count = std::count(terms.begin(), terms.end(), ',') + 1;
  require(term_count == std::ssize(ranks), "the equation has {} terms for {} inputs", term_count,
          ranks.size());

  Equation equation;
  Labels all;
  int64_t ellipsis_rank = 0;
  for (const int64_t rank : ranks) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const int64_t spare = std::max<int64_t>(rank - std::ssize(parse_term(term, 0)), 0);
    const Labels& labels = equation.inputs.emplace_back(parse_term(term, spare));
    require(std::ssize(labels) == rank, "the term '{}' does not fit an input of rank {}", term,
            rank);
    ellipsis_rank = std::max(ellipsis_rank, spare);
    all = chained(std::move(all), labels);
  }

  equation.output = arrow == std::string::npos ? implicit_output(all, ellipsis_rank)
                                               : parse_term(text.substr(arrow + 2), ellipsis_rank);
  for (const int64_t label : equation.output) {
    require(has_label(all, label) &&
                std::count(equation.output.begin(), equation.output.end(), label) == 1,
            "the equation's result has '{}' twice, or no input has it", static_cast<char>(label));
  }
  return equation;
}

void einsum_shapes(Inference& node) {
  Ints ranks;
  for (size_t input = 0; input < node.input_count(); ++input) {
    ranks.push_back(node.rank(input));
  }
  const Equation equation = parse_equation(node.attributes().text("equation"), ranks);

  std::map<int64_t, Dim> sizes;
  for (size_t input = 0; input < ranks.size(); ++input) {
    const Labels& labels = equation.inputs[input];
    const Shape& shape = node.shape(input);
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const auto first = std::find(labels.begin(), labels.end(), labels[axis]) - labels.begin();
      const Dim own = unify(shape[first], shape[axis], "the sizes along a diagonal");
      Dim& size = sizes.try_emplace(labels[axis], 1).first->second;
      size = broadcast(size, own);
    }
  }
  Shape shape;
  for (const int64_t label : equation.output) {
    shape.push_back(sizes.at(label));
  }
  node.set_shape(0, std::move(shape));
}

/// A value whose axes have labels.
struct Factor {
  int64_t axis_of(int64_t label) const {
    return std::find(labels.begin(), labels.end(), label) - labels.begin();
  }
  Ints axes_of(Labels wanted) const {
    for (int64_t& label : wanted) {
      label = axis_of(label);
    }
    return wanted;
  }
  const Dim& size(int64_t label) const { return value->type.shape.value().at(axis_of(label)); }

  Value* value;
  Labels labels;
};

Value* arranged(Builder& builder, const Factor& factor, const Labels& order) {
  return order == factor.labels ? factor.value
                                : transpose(builder, factor.value, factor.axes_of(order));
}

/// Keeps only the diagonal of the axes that share a label.
Factor without_repeats(Builder& builder, Factor factor) {
  for (int64_t second = 0; second < std::ssize(factor.labels); ++second) {
    const int64_t first = factor.axis_of(factor.labels[second]);
    if (first == second) {
      continue;
    }
    Ints order = iota(0, std::ssize(factor.labels));
    std::rotate(order.begin() + first + 1, order.begin() + second, order.begin() + second + 1);
    Value* x = transpose(builder, factor.value, order);
    Value* side = size_of(builder, x, first);
    Value* square = reshape_to(builder, x,
                               {sizes_of(builder, x, 0, first), builder.add("Mul", {side, side}),
                                sizes_of(builder, x, first + 2)});
    Value* step = with_scalar(builder, "Add", side, 1);
    Value* diagonal = builder.add("Mul", {positions_along(builder, factor.value, first), step});
    factor.value = builder.add("Gather", {square, diagonal}, {{"axis", first}});
    factor.labels.erase(factor.labels.begin() + second--);
  }
  return factor;
}

Factor summed_to(Builder& builder, const Factor& factor, const Labels& kept) {
  const Ints axes = factor.axes_of(labels_where(factor.labels, kept, false));
  return {axes.empty() ? factor.value : reduce(builder, "ReduceSum", factor.value, axes, false),
          labels_where(factor.labels, kept, true)};
}

/// Repeats an axis of size 1 to the size that it has in `other`: MatMul does not broadcast the axis
/// that it sums over.
Factor stretched(Builder& builder, const Factor& factor, const Factor& other, const Labels& inner) {
  const auto same_size = [&](int64_t label) { return factor.size(label) == other.size(label); };
  if (std::all_of(inner.begin(), inner.end(), same_size)) {
    return factor;
  }
  Values sizes;
  for (const int64_t label : factor.labels) {
    sizes.push_back(has_label(inner, label) ? size_of(builder, other.value, other.axis_of(label))
                                            : builder.integers({1}));
  }
  return {builder.add("Expand", {factor.value, concat(builder, sizes, 0)}), factor.labels};
}

Value* as_matrices(Builder& builder, const Factor& factor, const Labels& batch, const Labels& rows,
                   const Labels& columns) {
  Value* x = arranged(builder, factor, chained(chained(batch, rows), columns));
  if (rows.size() == 1 && columns.size() == 1) {
    return x;
  }
  const int64_t first_row = std::ssize(batch);
  const int64_t first_column = first_row + std::ssize(rows);
  return reshape_to(
      builder, x,
      {sizes_of(builder, x, 0, first_row), size_product(builder, x, first_row, first_column),
       size_product(builder, x, first_column, std::ssize(factor.labels))});
}

/// The product of two factors, summed over every label that is not `needed`.
Factor contract(Builder& builder, Factor left, Factor right, const Labels& needed) {
  left = summed_to(builder, left, chained(needed, right.labels));
  right = summed_to(builder, right, chained(needed, left.labels));
  const Labels shared = labels_where(left.labels, right.labels, true);
  const Labels batch = labels_where(shared, needed, true);
  const Labels inner = labels_where(shared, needed, false);
  const Labels rows = labels_where(left.labels, shared, false);
  const Labels columns = labels_where(right.labels, shared, false);

  Value* a = as_matrices(builder, stretched(builder, left, right, inner), batch, rows, inner);
  Value* b = as_matrices(builder, stretched(builder, right, left, inner), batch, inner, columns);
  Value* result = builder.add(inner.empty() ? "Mul" : "MatMul", {a, b});
  if (rows.size() != 1 || columns.size() != 1) {
    Values sizes{sizes_of(builder, result, 0, std::ssize(batch))};
    for (const int64_t axis : left.axes_of(rows)) {
      sizes.push_back(size_of(builder, left.value, axis));
    }
    for (const int64_t axis : right.axes_of(columns)) {
      sizes.push_back(size_of(builder, right.value, axis));
    }
    result = reshape_to(builder, result, sizes);
  }
  return {result, chained(chained(batch, rows), columns)};
}

/// For each input, the labels that the result or a later input has.
std::vector<Labels> labels_needed_after(const Equation& equation) {
  std::vector<Labels> needed(equation.inputs.size(), equation.output);
  for (size_t input = needed.size() - 1; input > 0; --input) {
    const Labels& later = needed[input];
    needed[input - 1] = chained(later, labels_where(equation.inputs[input], later, false));
  }
  return needed;
}

Values decompose_einsum(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  Ints ranks;
  for (const Value* input : node.inputs) {
    ranks.push_back(*rank_of(input));
  }
  const Equation equation = parse_equation(node.attributes.text("equation"), ranks);
  const auto factor = [&](size_t input) {
    Value* x = at_least_float32(builder, node.input(input));
    return without_repeats(builder, {x, equation.inputs[input]});
  };

  const std::vector<Labels> needed = labels_needed_after(equation);
  Factor result = factor(0);
  for (size_t input = 1; input < ranks.size(); ++input) {
    result = contract(builder, result, factor(input), needed[input]);
  }
  result = summed_to(builder, result, equation.output);
  return as_outputs(builder, node, {arranged(builder, result, equation.output)});
}

}  // namespace

void add_einsum_operator(OperatorSet& operators) {
  operators.add({
      .name = "Einsum",
      .inputs = {1, Arity::kMany},
      .attributes = {required_attribute<std::string>("equation")},
      .traits = kComputeBound,
      .types = same_types(Types::kNumeric),
      .shapes = einsum_shapes,
      .decompose = decompose_einsum,
  });
}

}  // namespace tenon
