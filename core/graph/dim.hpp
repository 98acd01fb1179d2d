// Symbolic dimensions: integers that may depend on sizes not known yet.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/tensor.hpp"

namespace tenon {

/// A constant, or a polynomial in canonical form over symbols and the functions below. A constant
/// allocates nothing, so one shape rule serves both loading and binding. Symbols stand for sizes,
/// so none is negative. Overflow and division by zero throw.
class Dim {
 public:
  struct Polynomial;
  struct Range {
    int64_t low;   // INT64_MIN for no bound
    int64_t high;  // INT64_MAX for no bound
  };

  Dim(int64_t value = 0) : value_(value) {}
  explicit Dim(std::shared_ptr<const Polynomial> polynomial) : polynomial_(std::move(polynomial)) {}

  /// A placeholder: equal names mean equal sizes.
  static Dim symbol(const std::string& name);
  /// A size that equals no other.
  static Dim unknown();

  bool is_constant() const { return !polynomial_; }
  /// Throws unless it is a constant.
  int64_t value() const { return polynomial_ ? not_constant() : value_; }
  /// Whether it is one symbol alone.
  bool is_symbol() const;
  Range range() const;
  /// Each symbol that it depends on, once.
  std::vector<Dim> symbols() const;
  /// Puts `lookup(symbol)` in place of every symbol.
  Dim substitute(const std::function<Dim(const Dim&)>& lookup) const;

  const Polynomial* polynomial() const { return polynomial_.get(); }

 private:
  [[noreturn]] int64_t not_constant() const;

  int64_t value_ = 0;
  std::shared_ptr<const Polynomial> polynomial_;
};

/// True when they are equal whatever the symbols are. False proves nothing; see `differ`.
bool operator==(const Dim& left, const Dim& right);
/// True when they are unequal whatever the symbols are.
bool differ(const Dim& left, const Dim& right);
/// An arbitrary total order, for sorting and for maps.
struct DimOrder {
  bool operator()(const Dim& left, const Dim& right) const;
};

Dim operator+(const Dim& left, const Dim& right);
Dim operator-(const Dim& left, const Dim& right);
Dim operator-(const Dim& dim);
Dim operator*(const Dim& left, const Dim& right);
Dim floor_div(const Dim& dividend, const Dim& divisor);
Dim ceil_div(const Dim& dividend, const Dim& divisor);
Dim min(const Dim& left, const Dim& right);
Dim max(const Dim& left, const Dim& right);
/// The size after broadcasting. Throws when they are known to clash.
Dim broadcast(const Dim& left, const Dim& right);
/// For sizes that must be equal: the better known one. Throws, naming `what`, when they differ.
Dim unify(const Dim& left, const Dim& right, const char* what);

std::string to_string(const Dim& dim);

using Shape = std::vector<Dim>;

Shape to_shape(std::span<const int64_t> sizes);
/// Empty unless every dimension is a constant.
std::optional<Ints> to_integers(std::span<const Dim> dims);
Dim product(std::span<const Dim> dims);
/// Throws if the sizes that are known are negative, or alone make too many elements.
void check_sizes(const Shape& shape);
/// NumPy's rule. Throws when they are known to clash.
Shape broadcast(const Shape& left, const Shape& right);
/// "[batch, 3, 2*n + 1]".
std::string to_string(const Shape& shape);

}  // namespace tenon
