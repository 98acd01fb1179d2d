// The canonical form behind Dim: a sum of products of atoms.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "core/graph/dim.hpp"

namespace tenon {

/// What polynomial arithmetic cannot look into: a symbol, or a function of other dimensions.
struct Atom {
  enum class Function { kSymbol, kFloorDiv, kMin, kMax, kBroadcast };

  Function function = Function::kSymbol;
  std::string name;
  /// Tells unnamed symbols apart.
  uint64_t serial = 0;
  std::vector<Dim> arguments;
  Dim::Range range{};
};

using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient = 0;
  /// Sorted; empty for the constant term.
  std::vector<AtomPtr> factors;
};

/// Terms are sorted by falling degree. None is zero, and no two have the same factors.
struct Dim::Polynomial {
  std::vector<Term> terms;
  Range range{};
  /// The number of atoms in its written form.
  size_t complexity = 0;
  MemoryCharge charge = {};
};

/// None for 0.
std::vector<Term> terms_of(const Dim& dim);
Dim sum_of(std::vector<Term> terms);
Dim dim_of(Atom atom);
/// The atom, if the dimension is just one.
const Atom* as_atom(const Dim& dim);
std::strong_ordering compare(const Dim& left, const Dim& right);
/// Empty unless the division leaves nothing over, whatever the symbols are.
std::optional<Dim> exact_quotient(const Dim& dividend, const Dim& divisor);

}  // namespace tenon
