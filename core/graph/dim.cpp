#include "core/graph/dim.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "core/graph/polynomial.hpp"
#include "sdk/support/bounds.hpp"

namespace tenon {
namespace {

using Function = Atom::Function;

/// No tensor is longer, and knowing so settles the huge bounds that exporters give to Slice.
constexpr Dim::Range kSizeRange{0, kMaxElements};
constexpr Dim::Range kAnyValue{INT64_MIN, INT64_MAX};

int64_t floor_of_quotient(int64_t dividend, int64_t divisor) {
  require(divisor != -1 || dividend != INT64_MIN, "a size overflows 64 bits");
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (rounded_up ? 1 : 0);
}

/// The arguments of `dim` if it is that function; otherwise `dim` alone.
std::vector<Dim> operands_of(Function function, const Dim& dim) {
  const Atom* atom = as_atom(dim);
  return atom != nullptr && atom->function == function ? atom->arguments : std::vector<Dim>{dim};
}

/// For min, max and broadcast, which ignore order, grouping and repetition.
Dim apply_to_set(Function function, const Dim& left, const Dim& right, Dim::Range range) {
  std::vector<Dim> arguments = operands_of(function, left);
  for (const Dim& argument : operands_of(function, right)) {
    arguments.push_back(argument);
  }
  std::sort(arguments.begin(), arguments.end(), DimOrder());
  arguments.erase(std::unique(arguments.begin(), arguments.end()), arguments.end());
  return dim_of({.function = function, .arguments = std::move(arguments), .range = range});
}

bool never_above(const Dim& left, const Dim& right) {
  if (left.range().high <= right.range().low) {
    return true;
  }
  return !left.is_constant() && !right.is_constant() && (left - right).range().high <= 0;
}

/// Whether `part` is min(whole, something positive), as when a table is cut to a sequence's length.
bool is_capped(const Dim& part, const Dim& whole) {
  const std::vector<Dim> operands = operands_of(Function::kMin, part);
  return operands.size() == 2 && operands[0] == whole && operands[1].range().low > 0;
}

/// Moves all that divides evenly outside the floor, so that equal sizes get equal forms.
Dim floor_div_by_constant(const Dim& dividend, int64_t divisor) {
  std::vector<Term> whole;
  std::vector<Term> inside;
  int64_t offset = 0;
  int64_t common = divisor;
  for (const Term& term : terms_of(dividend)) {
    if (term.factors.empty()) {
      whole.push_back({floor_of_quotient(term.coefficient, divisor)});
      offset = term.coefficient % divisor + (term.coefficient % divisor < 0 ? divisor : 0);
    } else if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      inside.push_back(term);
      common = std::gcd(common, term.coefficient % divisor);
    }
  }
  if (inside.empty()) {
    return sum_of(whole);
  }
  for (Term& term : inside) {
    term.coefficient /= common;
  }
  offset /= common;
  divisor /= common;

  const Dim rest = sum_of(inside);
  const Atom* inner = as_atom(rest);
  if (inner != nullptr && inner->function == Function::kFloorDiv &&
      inner->arguments[1].is_constant()) {
    const Dim& first_divisor = inner->arguments[1];
    return sum_of(whole) +
           floor_div(inner->arguments[0] + offset * first_divisor, first_divisor * divisor);
  }
  const auto [low, high] = (rest + offset).range();
  const Dim::Range range{low == INT64_MIN ? low : floor_of_quotient(low, divisor),
                         high == INT64_MAX ? high : floor_of_quotient(high, divisor)};
  return sum_of(whole) + dim_of({.function = Function::kFloorDiv,
                                 .arguments = {rest + offset, divisor},
                                 .range = range});
}

Dim apply_function(Function function, const Dim& left, const Dim& right) {
  switch (function) {
    case Function::kFloorDiv:
      return floor_div(left, right);
    case Function::kMin:
      return min(left, right);
    case Function::kMax:
      return max(left, right);
    default:
      return broadcast(left, right);
  }
}

std::string atom_text(const Atom& atom) {
  static constexpr std::array kNames{"", "floor_div", "min", "max", "broadcast"};
  if (atom.function == Function::kSymbol) {
    return atom.name.empty() ? "?" : atom.name;
  }
  const std::string list = to_string(atom.arguments);
  return fmt::format("{}({})", kNames.at(static_cast<size_t>(atom.function)),
                     list.substr(1, list.size() - 2));
}

}  // namespace

Dim Dim::symbol(const std::string& name) {
  return dim_of({.name = name, .range = kSizeRange});
}

Dim Dim::unknown() {
  static std::atomic<uint64_t> count = 0;
  return dim_of({.serial = ++count, .range = kSizeRange});
}

int64_t Dim::not_constant() const {
  fail(TENON_ERROR_INTERNAL, "the size {} is not known yet", to_string(*this));
}

bool Dim::is_symbol() const {
  const Atom* atom = as_atom(*this);
  return atom != nullptr && atom->function == Function::kSymbol;
}

Dim::Range Dim::range() const {
  return polynomial_ ? polynomial_->range : Range{value_, value_};
}

std::vector<Dim> Dim::symbols() const {
  std::vector<Dim> found;
  substitute([&found](const Dim& symbol) {
    if (std::find(found.begin(), found.end(), symbol) == found.end()) {
      found.push_back(symbol);
    }
    return symbol;
  });
  return found;
}

Dim Dim::substitute(const std::function<Dim(const Dim&)>& lookup) const {
  if (is_constant() || is_symbol()) {
    return is_constant() ? *this : lookup(*this);
  }
  const auto evaluate = [&lookup](const AtomPtr& atom) {
    if (atom->function == Function::kSymbol) {
      return lookup(sum_of({{1, {atom}}}));
    }
    Dim result = atom->arguments.front().substitute(lookup);
    for (const Dim& argument : std::span(atom->arguments).subspan(1)) {
      result = apply_function(atom->function, result, argument.substitute(lookup));
    }
    return result;
  };
  Dim sum = 0;
  for (const Term& term : polynomial_->terms) {
    Dim part = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      part = part * evaluate(factor);
    }
    sum = sum + part;
  }
  return sum;
}

bool operator==(const Dim& left, const Dim& right) {
  if (left.is_constant() && right.is_constant()) {
    return left.value() == right.value();
  }
  return std::is_eq(compare(left, right));
}

bool differ(const Dim& left, const Dim& right) {
  if (left.range().high < right.range().low || right.range().high < left.range().low) {
    return true;
  }
  if (left.is_constant() || right.is_constant()) {
    return false;
  }
  const Dim::Range gap = (left - right).range();
  return gap.low > 0 || gap.high < 0;
}

bool DimOrder::operator()(const Dim& left, const Dim& right) const {
  return std::is_lt(compare(left, right));
}

Dim operator-(const Dim& dim) {
  return dim * -1;
}

Dim operator-(const Dim& left, const Dim& right) {
  return left + -right;
}

Dim floor_div(const Dim& dividend, const Dim& divisor) {
  require(divisor != 0, "a size is divided by zero");
  if (divisor.is_constant()) {
    if (dividend.is_constant()) {
      return floor_of_quotient(dividend.value(), divisor.value());
    }
    return divisor.value() > 0 ? floor_div_by_constant(dividend, divisor.value())
                               : floor_div(-dividend, -divisor);
  }
  if (const std::optional<Dim> quotient = exact_quotient(dividend, divisor)) {
    return *quotient;
  }
  const bool natural = dividend.range().low >= 0 && divisor.range().low >= 0;
  return dim_of({.function = Function::kFloorDiv,
                 .arguments = {dividend, divisor},
                 .range = natural ? Dim::Range{0, dividend.range().high} : kAnyValue});
}

Dim ceil_div(const Dim& dividend, const Dim& divisor) {
  if (!dividend.is_constant() && divisor.range().low > 0) {
    return floor_div(dividend + divisor - 1, divisor);
  }
  return -floor_div(-dividend, divisor);
}

Dim min(const Dim& left, const Dim& right) {
  if (never_above(left, right)) {
    return left;
  }
  if (never_above(right, left)) {
    return right;
  }
  return apply_to_set(Function::kMin, left, right,
                      {std::min(left.range().low, right.range().low),
                       std::min(left.range().high, right.range().high)});
}

Dim max(const Dim& left, const Dim& right) {
  if (never_above(right, left)) {
    return left;
  }
  if (never_above(left, right)) {
    return right;
  }
  return apply_to_set(Function::kMax, left, right,
                      {std::max(left.range().low, right.range().low),
                       std::max(left.range().high, right.range().high)});
}

Dim broadcast(const Dim& left, const Dim& right) {
  if (right == 1 || left == right) {
    return left;
  }
  if (left == 1) {
    return right;
  }
  // Both shortcuts hold whenever the sizes do broadcast, which bind checks.
  if (left.is_constant() || right.is_constant()) {
    if (left.is_constant() && right.is_constant()) {
      fail(TENON_ERROR_INVALID_MODEL, "sizes {} and {} do not broadcast", left.value(),
           right.value());
    }
    return left.is_constant() ? left : right;
  }
  if (is_capped(right, left) || is_capped(left, right)) {
    return is_capped(right, left) ? left : right;
  }
  return apply_to_set(Function::kBroadcast, left, right,
                      {std::min(left.range().low, right.range().low),
                       std::max(left.range().high, right.range().high)});
}

Dim unify(const Dim& left, const Dim& right, const char* what) {
  if (differ(left, right)) {
    fail(TENON_ERROR_INVALID_MODEL, "{} must be equal, but are {} and {}", what, to_string(left),
         to_string(right));
  }
  return right.is_constant() ? right : left;
}

std::string to_string(const Dim& dim) {
  if (dim.is_constant()) {
    return std::to_string(dim.value());
  }
  std::string text;
  for (const Term& term : dim.polynomial()->terms) {
    const bool negative = term.coefficient < 0;
    std::string part = std::to_string(term.coefficient).substr(negative ? 1 : 0);
    for (const AtomPtr& factor : term.factors) {
      part = part == "1" ? atom_text(*factor) : fmt::format("{}*{}", part, atom_text(*factor));
    }
    if (text.empty()) {
      text = negative ? "-" : "";
    } else {
      text += negative ? " - " : " + ";
    }
    text += part;
  }
  return text;
}

}  // namespace tenon
