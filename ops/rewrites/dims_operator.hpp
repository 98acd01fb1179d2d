// tenon::Dims, which computes a small integer tensor from the sizes of its inputs. One such node
// stands for a whole chain of Shape, Gather, Concat and arithmetic.
#pragma once

#include <map>
#include <vector>

#include "core/graph/builder.hpp"

namespace tenon {

inline constexpr const char* kDimsOperator = "tenon::Dims";

void add_dims_operator(OperatorSet& operators);

/// For each symbol, the earliest value of a graph that has it as a size.
class SymbolSources {
 public:
  /// Values are offered in the graph's order.
  void offer(Value* value);

  /// A value of this static type with these elements. Throws TENON_ERROR_UNSUPPORTED if a symbol
  /// has no source.
  Value* materialize(Builder& builder, const std::vector<Dim>& elements, const Type& type) const;

 private:
  struct Source {
    /// False once a patch has erased its node.
    bool exists() const { return is_input || value->producer != nullptr; }

    Value* value;
    int64_t axis;
    bool is_input;
  };

  std::map<Dim, Source, DimOrder> sources_;
};

}  // namespace tenon
