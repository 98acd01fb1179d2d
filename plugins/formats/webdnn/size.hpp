// Sizes, strides and offsets that may depend on placeholders.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenon::webdnn {

struct Factor;

/// A polynomial in canonical form, so that the converter's spellings of one size compare equal.
/// Overflow throws, as does growth far beyond what any network needs.
class Size {
 public:
  /// Sorted by their texts.
  using Factors = std::vector<std::shared_ptr<const Factor>>;
  /// By degree first, which makes long division end.
  struct FactorOrder {
    bool operator()(const Factors& left, const Factors& right) const;
  };
  /// Each product of factors, with a coefficient that is not 0.
  using Terms = std::map<Factors, int64_t, FactorOrder>;

  Size(int64_t value = 0) : Size(value, {}) {}
  Size(int64_t coefficient, const Factors& factors) { add_term(factors, coefficient); }
  static Size placeholder(const std::string& label);

  const Terms& terms() const { return terms_; }
  std::optional<int64_t> constant() const;
  std::string text() const;

  bool operator==(const Size& other) const;
  Size operator+(const Size& other) const;
  Size operator-(const Size& other) const { return *this + other * -1; }
  Size operator*(const Size& other) const;

 private:
  void add_term(const Factors& factors, int64_t coefficient);

  Terms terms_;
};

/// A placeholder, whose text is its label, or a quotient that is rounded down. Neither a factor nor
/// its parts are ever negative.
struct Factor {
  std::string text;
  Size dividend = 0;
  Size divisor = 0;

  bool is_placeholder() const { return divisor.terms().empty(); }
};

using Sizes = std::vector<Size>;

Size product(const Sizes& sizes);
/// Empty unless it divides whatever the placeholders are.
std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor);
Size floor_quotient(const Size& dividend, const Size& divisor);

}  // namespace tenon::webdnn
