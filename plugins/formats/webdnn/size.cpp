#include "size.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "webdnn.hpp"

namespace tenon::webdnn {
namespace {

constexpr int64_t kLargestCoefficient = int64_t{1} << 53;  // WebDNN computes in doubles
constexpr size_t kMostTerms = 256;
constexpr size_t kMostFactors = 16;
constexpr size_t kLongestFactor = 2048;
constexpr size_t kLongestText = 8192;

void require_simple(bool holds) {
  if (!holds) {
    invalid("a size is too complex an expression");
  }
}

[[noreturn]] void reject_overflow() {
  invalid("a size overflows");
}

bool comes_before(const std::shared_ptr<const Factor>& left,
                  const std::shared_ptr<const Factor>& right) {
  return left != right && left->text < right->text;
}

int64_t checked_product(int64_t left, int64_t right) {
  if (std::abs(left) > kLargestCoefficient / std::abs(right)) {
    reject_overflow();
  }
  return left * right;
}

bool has_negative_term(const Size& size) {
  return std::any_of(size.terms().begin(), size.terms().end(),
                     [](const auto& term) { return term.second < 0; });
}

Size size_of(Factor factor) {
  require_simple(factor.text.size() <= kLongestFactor);
  return {1, {std::make_shared<const Factor>(std::move(factor))}};
}

Size quotient_factor(const Size& dividend, const Size& divisor) {
  return size_of(
      {fmt::format("(({}) / ({}))", dividend.text(), divisor.text()), dividend, divisor});
}

/// Whole multiples of the divisor leave the quotient, and what stays inside is in lowest terms.
Size floor_by_constant(const Size& dividend, int64_t divisor) {
  Size whole;
  Size rest;
  int64_t common = divisor;
  for (const auto& [factors, coefficient] : dividend.terms()) {
    const int64_t remainder = (coefficient % divisor + divisor) % divisor;
    whole = whole + Size((coefficient - remainder) / divisor, factors);
    rest = rest + Size(remainder, factors);
    common = factors.empty() ? common : std::gcd(common, remainder);
  }
  if (rest.constant()) {
    return whole;
  }
  Size reduced;
  for (const auto& [factors, coefficient] : rest.terms()) {
    reduced = reduced + Size(coefficient / common, factors);
  }
  return whole + quotient_factor(reduced, divisor / common);
}

}  // namespace

bool Size::FactorOrder::operator()(const Factors& left, const Factors& right) const {
  if (left.size() != right.size()) {
    return left.size() > right.size();
  }
  return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end(),
                                      comes_before);
}

Size Size::placeholder(const std::string& label) {
  return size_of({label});
}

void Size::add_term(const Factors& factors, int64_t coefficient) {
  const auto fits = [](int64_t value) {
    return value >= -kLargestCoefficient && value <= kLargestCoefficient;
  };
  const auto term = terms_.emplace(factors, 0).first;
  if (!fits(coefficient) || !fits(term->second + coefficient)) {
    reject_overflow();
  }
  term->second += coefficient;
  if (term->second == 0) {
    terms_.erase(term);
  }
  require_simple(terms_.size() <= kMostTerms && factors.size() <= kMostFactors);
}

std::optional<int64_t> Size::constant() const {
  if (terms_.empty()) {
    return 0;
  }
  const auto& [factors, coefficient] = *terms_.begin();
  return factors.empty() ? std::optional(coefficient) : std::nullopt;
}

std::string Size::text() const {
  std::string sum;
  for (const auto& [factors, coefficient] : terms_) {
    std::string term = coefficient != 1 || factors.empty() ? std::to_string(coefficient) : "";
    for (const auto& factor : factors) {
      term.append(term.empty() ? "" : " * ").append(factor->text);
    }
    sum.append(sum.empty() ? "" : " + ").append(term);
    require_simple(sum.size() <= kLongestText);
  }
  return sum.empty() ? "0" : sum;
}

bool Size::operator==(const Size& other) const {
  const auto same = [](const auto& left, const auto& right) {
    const FactorOrder before;
    return left.second == right.second && !before(left.first, right.first) &&
           !before(right.first, left.first);
  };
  return std::equal(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(), same);
}

Size Size::operator+(const Size& other) const {
  Size sum = *this;
  for (const auto& [factors, coefficient] : other.terms_) {
    sum.add_term(factors, coefficient);
  }
  return sum;
}

Size Size::operator*(const Size& other) const {
  Size result;
  for (const auto& [left, left_coefficient] : terms_) {
    for (const auto& [right, right_coefficient] : other.terms_) {
      Factors both;
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(both),
                 comes_before);
      result.add_term(both, checked_product(left_coefficient, right_coefficient));
    }
  }
  return result;
}

Size product(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies());
}

std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor) {
  if (divisor == 0) {
    invalid("a size divides by zero");
  }
  const auto& [lead, lead_coefficient] = *divisor.terms().begin();
  Size quotient;
  for (Size rest = dividend; rest != 0;) {
    const auto& [factors, coefficient] = *rest.terms().begin();
    Size::Factors others;
    std::set_difference(factors.begin(), factors.end(), lead.begin(), lead.end(),
                        std::back_inserter(others), comes_before);
    if (others.size() + lead.size() != factors.size() || coefficient % lead_coefficient != 0) {
      return std::nullopt;
    }
    const Size term(coefficient / lead_coefficient, others);
    quotient = quotient + term;
    rest = rest - term * divisor;
  }
  return quotient;
}

Size floor_quotient(const Size& dividend, const Size& divisor) {
  if (std::optional<Size> exact = exact_quotient(dividend, divisor)) {
    return std::move(*exact);
  }
  if (const std::optional<int64_t> value = divisor.constant()) {
    return floor_by_constant(*value < 0 ? dividend * -1 : dividend, std::abs(*value));
  }
  if (has_negative_term(dividend) || has_negative_term(divisor)) {
    invalid("a size divides {} by {}, and either may be negative", dividend.text(), divisor.text());
  }
  return quotient_factor(dividend, divisor);
}

}  // namespace tenon::webdnn
