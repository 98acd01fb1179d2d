#include "ops/rewrites/view.hpp"

#include <algorithm>
#include <utility>

#include "ops/rewrites/matching.hpp"
#include "ops/support/indexing.hpp"

namespace tenon {
namespace {

/// Every node of a chain looks back along it, so a bound keeps the work linear.
constexpr size_t kLongestChain = 12;

std::optional<Dim> whole_quotient(const Dim& dividend, const Dim& divisor) {
  if (dividend == 0 || divisor == 0) {
    return std::nullopt;
  }
  const Dim quotient = dividend == divisor ? 1 : floor_div(dividend, divisor);
  return quotient * divisor == dividend ? std::optional(quotient) : std::nullopt;
}

/// The tensor that a node of a chain passes on; null for any other node.
Value* passed_on(const Node& node, bool through_scaling) {
  if (is_reshaping(node) || node.is("Transpose")) {
    return node.input(0);
  }
  const std::optional<WithNumber> scaling = through_scaling ? as_scaling(node) : std::nullopt;
  return scaling ? scaling->tensor : nullptr;
}

}  // namespace

bool is_reshaping(const Node& node) {
  return node.is("Reshape") || node.is("Flatten") || node.is("Squeeze") || node.is("Unsqueeze");
}

Ints transposed_axes(const Node& node) {
  if (node.attributes.has("perm")) {
    return node.attributes.integers("perm");
  }
  const Ints axes = iota(0, rank_of(node.input(0)).value());
  return {axes.rbegin(), axes.rend()};
}

View::View(Value* source) : source_(source), shape_(source->type.shape.value()) {
  *this = reshaped(shape_);
}

View View::behind(Value* value, double* scale) {
  std::vector<const Node*> chain;
  for (const Node* node = value->producer; node != nullptr && chain.size() < kLongestChain;
       node = inner_node(value)) {
    Value* input = passed_on(*node, scale != nullptr);
    if (input == nullptr || !input->type.shape) {
      break;
    }
    chain.push_back(node);
    value = input;
  }

  View view(value);
  double factor = 1;
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
    const Node& node = **link;
    if (is_reshaping(node)) {
      view = view.reshaped(*node.output()->type.shape);
    } else if (!node.is("Transpose")) {
      factor *= as_scaling(node)->number;
    } else if (std::optional<View> next = view.transposed(transposed_axes(node))) {
      view = std::move(*next);
    } else {
      view = View(node.input(0)).transposed(transposed_axes(node)).value();
      factor = 1;
    }
  }
  if (scale != nullptr) {
    *scale *= factor;
  }
  return view;
}

bool View::is_in_order() const {
  return std::is_sorted(factors_.begin(), factors_.end(), [](const auto& left, const auto& right) {
    return left.place < right.place;
  });
}

View View::reshaped(Shape shape) const {
  View view = *this;
  view.shape_ = std::move(shape);
  if (is_in_order()) {
    // Until something has moved, the source can be cut anywhere.
    view.factors_.clear();
    for (const Dim& size : view.shape_) {
      if (size != 1) {
        view.factors_.push_back({size, std::ssize(view.factors_)});
      }
    }
  }
  return view;
}

std::optional<std::vector<size_t>> View::align_factors() {
  std::vector<size_t> starts{0};
  size_t next = 0;
  for (Dim rest : shape_) {
    for (; rest != 1; ++next) {
      if (next == factors_.size()) {
        return std::nullopt;
      }
      const Factor factor = factors_[next];
      if (factor.size == rest) {
        rest = 1;
      } else if (const std::optional<Dim> smaller = whole_quotient(rest, factor.size)) {
        rest = *smaller;
      } else if (const std::optional<Dim> inner = whole_quotient(factor.size, rest)) {
        factors_[next].size = std::exchange(rest, 1);
        insert_factor(next + 1, {*inner, factor.place + 1});
      } else {
        return std::nullopt;
      }
    }
    starts.push_back(next);
  }
  return next == factors_.size() ? std::optional(starts) : std::nullopt;
}

void View::insert_factor(size_t index, const Factor& added) {
  for (Factor& factor : factors_) {
    factor.place += factor.place >= added.place ? 1 : 0;
  }
  factors_.insert(factors_.begin() + index, added);
}

void View::erase_factor(size_t index) {
  const int64_t place = factors_[index].place;
  factors_.erase(factors_.begin() + index);
  for (Factor& factor : factors_) {
    factor.place -= factor.place > place ? 1 : 0;
  }
}

void View::join_factors() {
  for (size_t index = factors_.size(); index-- > 1;) {
    if (factors_[index].place == factors_[index - 1].place + 1) {
      factors_[index - 1].size = factors_[index - 1].size * factors_[index].size;
      erase_factor(index);
    }
  }
}

std::optional<View> View::transposed(const Ints& axes) const {
  View aligned = *this;
  const std::optional<std::vector<size_t>> starts = aligned.align_factors();
  if (!starts) {
    return std::nullopt;
  }
  View view = aligned;
  view.shape_.clear();
  view.factors_.clear();
  for (const int64_t axis : axes) {
    view.shape_.push_back(shape_.at(axis));
    view.factors_.insert(view.factors_.end(), aligned.factors_.begin() + (*starts)[axis],
                         aligned.factors_.begin() + (*starts)[axis + 1]);
  }
  ++view.transpositions_;
  return view;
}

bool View::keeps_rows() const {
  View joined = *this;
  joined.join_factors();
  const Factors& factors = joined.factors_;
  return !shape_.empty() && last_size(source_) == shape_.back() && !factors.empty() &&
         factors.back().place == std::ssize(factors) - 1 &&
         whole_quotient(factors.back().size, shape_.back());
}

View View::with_rows_of(Value* source) const {
  View view = *this;
  view.join_factors();
  view.source_ = source;
  view.shape_.back() = last_size(source).value();
  Dim& innermost = view.factors_.back().size;
  innermost = whole_quotient(innermost, shape_.back()).value() * view.shape_.back();
  return view;
}

std::optional<View> View::sliced(Patcher& patcher, int64_t axis, int64_t index) const {
  View view = *this;
  const std::optional<std::vector<size_t>> starts = view.align_factors();
  if (!starts || (*starts)[axis + 1] != (*starts)[axis] + 1) {
    return std::nullopt;
  }
  const Factor chosen = view.factors_[(*starts)[axis]];
  Dim outer = 1;
  for (const Factor& factor : view.factors_) {
    outer = factor.place < chosen.place ? outer * factor.size : outer;
  }
  const std::span<const Dim> sizes = *source_->type.shape;
  for (int64_t cut = 0; cut < std::ssize(sizes); ++cut) {
    const std::optional<Dim> width = whole_quotient(sizes[cut], chosen.size);
    if (width && width->is_constant() && product(sizes.first(cut)) == outer) {
      view.source_ =
          slice(patcher, source_, cut, index * width->value(), (index + 1) * width->value());
      view.erase_factor((*starts)[axis]);
      view.shape_[axis] = 1;
      return view;
    }
  }
  return std::nullopt;
}

Value* View::build(Patcher& patcher) const {
  if (is_in_order()) {
    return patcher.reshaped(source_, shape_);
  }
  View joined = *this;
  joined.join_factors();
  // If every axis is one factor, transposing those axes saves the last Reshape.
  View by_axes = joined;
  const int64_t units = std::count(shape_.begin(), shape_.end(), 1);
  if (by_axes.align_factors() && std::ssize(by_axes.factors_) + units == std::ssize(shape_)) {
    joined = by_axes;
    for (int64_t axis = 0, unit = 0; unit < units; ++axis) {
      if (shape_[axis] == 1) {
        joined.insert_factor(axis, {1, unit++});
      }
    }
  }
  Shape cut(joined.factors_.size());
  Ints axes;
  for (const Factor& factor : joined.factors_) {
    cut[factor.place] = factor.size;
    axes.push_back(factor.place);
  }
  return patcher.reshaped(transpose(patcher, patcher.reshaped(source_, cut), axes), shape_);
}

}  // namespace tenon
