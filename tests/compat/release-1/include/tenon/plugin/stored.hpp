// For backends that compute with weights in the encoding of their file.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "tenon/plugin/graph.hpp"

namespace tenon::plugin {

/// A constant's bytes, before any decoder has seen them: they may be damaged, and unaligned.
class StoredConstant {
 public:
  explicit StoredConstant(Operand operand) {
    tenon_stored stored{sizeof(tenon_stored), nullptr, nullptr, 0, 0};
    if (!operand.is_constant() || host->constant_stored(operand.raw()->constant, &stored) == 0) {
      return;
    }
    constant_ = operand.raw()->constant;
    bytes_ = {static_cast<const std::byte*>(stored.bytes), static_cast<size_t>(stored.byte_count)};
    encoding_ = stored.encoding;
    is_transposed_ = stored.transposed != 0;
  }
  StoredConstant(const StoredConstant&) = delete;
  StoredConstant& operator=(const StoredConstant&) = delete;
  ~StoredConstant() {
    if (constant_ != nullptr) {
      host->constant_close(constant_);
    }
  }

  /// Empty when there are no such bytes, as for a small constant or a computed one.
  std::string_view encoding() const { return encoding_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  /// Whether the constant is a matrix, and the bytes are those of its transpose.
  bool is_transposed() const { return is_transposed_; }

 private:
  const tenon_constant* constant_ = nullptr;
  std::string_view encoding_;
  std::span<const std::byte> bytes_;
  bool is_transposed_ = false;
};

}  // namespace tenon::plugin
