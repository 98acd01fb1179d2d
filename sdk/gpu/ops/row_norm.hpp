// A normalisation of the last axis alone, whose rows fit in a workgroup's registers.
#pragma once

#include <optional>
#include <vector>

#include "gpu/binder.hpp"

namespace tenon::gpu {

class RowNorm {
 public:
  /// Few rows get more invocations each, so that more of their loads are in flight.
  enum class Rows { kFew, kMany };

  static bool suits(Node node);
  /// One that reads these rows, and needs nothing else that is computed.
  static std::optional<RowNorm> after(const Compiler& compiler, Operand rows);

  RowNorm(Node node, Rows rows);

  /// Appends its buffers, its parameters and `main`. The body must define `vec4 quad_at(uint)`.
  void add_to(const Compiler& compiler, KernelSpec& spec) const;
  /// `tensors` and `parameters` are those that the spec had before.
  void dispatch(Binder& binder, KernelId kernel, std::vector<Tensor> tensors,
                std::vector<Word> parameters) const;

 private:
  Node node_;
  int64_t quads_;
  int64_t lanes_;  // that share a row
  int64_t rows_in_a_group_;
};

}  // namespace tenon::gpu
