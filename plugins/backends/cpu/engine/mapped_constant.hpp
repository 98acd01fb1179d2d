// Reads a constant without copying it out of the model's file.
#pragma once

#include <optional>

#include "cpu/engine/operator.hpp"
#include "tenon/plugin/stored.hpp"

namespace tenon::cpu {

/// Like OpenConstant, but the elements may be unaligned: read them with vector loads or memcpy.
/// The file's pages are given back when it is destroyed.
class MappedConstant {
 public:
  /// Read a large one in slices of this size, with a MappedConstant each, so that it is never
  /// resident twice.
  static constexpr int64_t kSliceBytes = 8 << 20;

  explicit MappedConstant(Operand constant, bool may_be_transposed = false)
      : stored_(constant),
        view_(constant.dtype(), constant.dims(), const_cast<std::byte*>(stored_.bytes().data())) {
    // The decoder reports a wrong size, and makes every bool 0 or 1.
    if (stored_.encoding() != "raw" || stored_.bytes().size() != view_.bytes() ||
        constant.dtype() == DType::kBool || (stored_.is_transposed() && !may_be_transposed)) {
      view_ = decoded_.emplace(constant);
    }
  }

  const TensorView& view() const { return view_; }
  /// If not, it has been decoded or computed whole, and slices would repeat that.
  bool is_in_file() const { return !decoded_; }
  /// Whether the elements of the view are in the order of the matrix's transpose.
  bool is_transposed() const { return is_in_file() && stored_.is_transposed(); }

 private:
  plugin::StoredConstant stored_;
  std::optional<OpenConstant> decoded_;
  TensorView view_;
};

}  // namespace tenon::cpu
