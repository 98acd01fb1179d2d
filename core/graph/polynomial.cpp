#include "core/graph/polynomial.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// Past this, an expression costs more than it tells, and a crafted model could grow it forever.
constexpr size_t kMaxComplexity = 256;
/// With an atom of its own, and a term for each factor.
constexpr size_t kPolynomialBytes = 256;
constexpr size_t kFactorBytes = 80;

int64_t checked_sum(int64_t left, int64_t right) {
  int64_t result = 0;
  require(!__builtin_add_overflow(left, right, &result), "a size overflows 64 bits");
  return result;
}

int64_t checked_product(int64_t left, int64_t right) {
  int64_t result = 0;
  require(!__builtin_mul_overflow(left, right, &result), "a size overflows 64 bits");
  return result;
}

int64_t saturated_product(int64_t left, int64_t right) {
  int64_t result = 0;
  const bool unbounded = std::max(left, right) == INT64_MAX || std::min(left, right) == INT64_MIN;
  if (left != 0 && right != 0 && (unbounded || __builtin_mul_overflow(left, right, &result))) {
    return (left < 0) == (right < 0) ? INT64_MAX : INT64_MIN;
  }
  return result;
}

int64_t saturated_sum(int64_t left, int64_t right, int64_t no_bound) {
  int64_t result = 0;
  const bool unbounded = left == no_bound || right == no_bound;
  return unbounded || __builtin_add_overflow(left, right, &result) ? no_bound : result;
}

Dim::Range range_of(const Term& term) {
  Dim::Range range{term.coefficient, term.coefficient};
  for (const AtomPtr& factor : term.factors) {
    const auto [low, high] = std::minmax({saturated_product(range.low, factor->range.low),
                                          saturated_product(range.low, factor->range.high),
                                          saturated_product(range.high, factor->range.low),
                                          saturated_product(range.high, factor->range.high)});
    range = {low, high};
  }
  return range;
}

template <class T, class Compare>
std::strong_ordering compare_lists(const std::vector<T>& left, const std::vector<T>& right,
                                   Compare compare_items) {
  if (left.size() != right.size()) {
    return right.size() <=> left.size();
  }
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(),
                                                right.end(), compare_items);
}

std::strong_ordering compare_atoms(const AtomPtr& left, const AtomPtr& right) {
  if (left == right) {
    return std::strong_ordering::equal;
  }
  const auto order = std::tie(left->function, left->name, left->serial) <=>
                     std::tie(right->function, right->name, right->serial);
  return std::is_neq(order) ? order : compare_lists(left->arguments, right->arguments, compare);
}

bool atom_before(const AtomPtr& left, const AtomPtr& right) {
  return std::is_lt(compare_atoms(left, right));
}

std::strong_ordering compare_factors(const Term& left, const Term& right) {
  return compare_lists(left.factors, right.factors, compare_atoms);
}

std::strong_ordering compare_terms(const Term& left, const Term& right) {
  const auto order = compare_factors(left, right);
  return std::is_neq(order) ? order : left.coefficient <=> right.coefficient;
}

std::vector<Term> combine_like_terms(std::vector<Term> terms) {
  std::sort(terms.begin(), terms.end(), [](const Term& left, const Term& right) {
    return std::is_lt(compare_factors(left, right));
  });
  std::vector<Term> combined;
  for (Term& term : terms) {
    if (!combined.empty() && std::is_eq(compare_factors(combined.back(), term))) {
      combined.back().coefficient = checked_sum(combined.back().coefficient, term.coefficient);
    } else {
      combined.push_back(std::move(term));
    }
  }
  std::erase_if(combined, [](const Term& term) { return term.coefficient == 0; });
  return combined;
}

size_t complexity_of(const Atom& atom) {
  size_t complexity = std::max<size_t>(atom.arguments.size(), 2) - 1;
  for (const Dim& argument : atom.arguments) {
    complexity += argument.is_constant() ? 0 : argument.polynomial()->complexity;
  }
  return complexity;
}

/// Stands in for an expression that has grown too complex.
Dim forgotten(bool is_natural) {
  // Symbols are never negative, so a value of unknown sign takes two.
  const Dim subtrahend = is_natural ? 0 : Dim::unknown();
  return Dim::unknown() - subtrahend;
}

}  // namespace

std::vector<Term> terms_of(const Dim& dim) {
  if (!dim.is_constant()) {
    return dim.polynomial()->terms;
  }
  return dim.value() == 0 ? std::vector<Term>{} : std::vector<Term>{{dim.value(), {}}};
}

Dim sum_of(std::vector<Term> terms) {
  Dim::Polynomial sum{combine_like_terms(std::move(terms))};
  if (sum.terms.empty() || sum.terms.front().factors.empty()) {
    return sum.terms.empty() ? 0 : sum.terms.front().coefficient;
  }
  for (const Term& term : sum.terms) {
    const Dim::Range range = range_of(term);
    sum.range = {saturated_sum(sum.range.low, range.low, INT64_MIN),
                 saturated_sum(sum.range.high, range.high, INT64_MAX)};
    for (const AtomPtr& factor : term.factors) {
      sum.complexity += complexity_of(*factor);
    }
  }
  if (sum.complexity > kMaxComplexity) {
    return forgotten(sum.range.low >= 0);
  }
  sum.charge.add(kPolynomialBytes + sum.complexity * kFactorBytes);
  return Dim(std::make_shared<const Dim::Polynomial>(std::move(sum)));
}

Dim dim_of(Atom atom) {
  return sum_of({{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

const Atom* as_atom(const Dim& dim) {
  if (dim.is_constant() || dim.polynomial()->terms.size() != 1) {
    return nullptr;
  }
  const Term& term = dim.polynomial()->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

std::strong_ordering compare(const Dim& left, const Dim& right) {
  if (left.is_constant() != right.is_constant()) {
    return left.is_constant() <=> right.is_constant();
  }
  if (left.is_constant()) {
    return left.value() <=> right.value();
  }
  return compare_lists(left.polynomial()->terms, right.polynomial()->terms, compare_terms);
}

std::optional<Dim> exact_quotient(const Dim& dividend, const Dim& divisor) {
  const Term leading = terms_of(divisor).at(0);
  Dim quotient = 0;
  Dim rest = dividend;
  for (size_t step = 0; step < kMaxComplexity && rest != 0; ++step) {
    const Term next = terms_of(rest).front();
    if (next.coefficient == INT64_MIN || next.coefficient % leading.coefficient != 0 ||
        !std::includes(next.factors.begin(), next.factors.end(), leading.factors.begin(),
                       leading.factors.end(), atom_before)) {
      return std::nullopt;
    }
    Term part{next.coefficient / leading.coefficient};
    std::set_difference(next.factors.begin(), next.factors.end(), leading.factors.begin(),
                        leading.factors.end(), std::back_inserter(part.factors), atom_before);
    quotient = quotient + sum_of({part});
    rest = rest - sum_of({part}) * divisor;
  }
  return rest == 0 ? std::optional(quotient) : std::nullopt;
}

Dim operator+(const Dim& left, const Dim& right) {
  if (left.is_constant() && right.is_constant()) {
    return checked_sum(left.value(), right.value());
  }
  std::vector<Term> terms = terms_of(left);
  for (Term& term : terms_of(right)) {
    terms.push_back(std::move(term));
  }
  return sum_of(std::move(terms));
}

Dim operator*(const Dim& left, const Dim& right) {
  if (left.is_constant() && right.is_constant()) {
    return checked_product(left.value(), right.value());
  }
  if (!left.is_constant() && !right.is_constant() &&
      left.polynomial()->terms.size() * right.polynomial()->terms.size() > kMaxComplexity) {
    return forgotten(left.range().low >= 0 && right.range().low >= 0);
  }
  const std::vector<Term> right_terms = terms_of(right);
  std::vector<Term> terms;
  for (const Term& first : terms_of(left)) {
    for (const Term& second : right_terms) {
      Term& term = terms.emplace_back();
      term.coefficient = checked_product(first.coefficient, second.coefficient);
      std::merge(first.factors.begin(), first.factors.end(), second.factors.begin(),
                 second.factors.end(), std::back_inserter(term.factors), atom_before);
    }
  }
  return sum_of(std::move(terms));
}

}  // namespace tenon
