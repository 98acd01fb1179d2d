// The calls that make up a WebNN graph, checked against a driver's limits.
#pragma once

#include <string>
#include <variant>

#include "tenon/numeric.hpp"
#include "webnn/driver.hpp"
#include "webnn/weights.hpp"

namespace tenon::delegate {

using Operands = std::vector<Operand>;

/// Refuses the node that is being translated.
[[noreturn]] void decline(const std::string& reason);

inline void require(bool condition, const char* reason) {
  if (!condition) {
    decline(reason);
  }
}

/// The shape with one size replaced.
Ints with_size(Ints shape, int64_t axis, int64_t size);

/// A WebNN graph, written down before a driver sees it. A call beyond the driver's limits declines.
///
/// WebNN has no empty tensors, so they end here: a call that reads one gives way to its result.
///
/// Without a pool of weights it is a rehearsal, which only checks the limits. Its sizes are then
/// stand-ins, and its constants have no elements.
class Sketch {
 public:
  struct Input {};
  struct Entry {
    Operand operand;
    /// Nothing for an empty tensor.
    std::variant<std::monostate, Input, Elements, Call> source;
  };

  Sketch(const Driver& driver, WeightPool* weights) : driver_(driver), weights_(weights) {}

  const Driver& driver() const { return driver_; }
  bool is_rehearsal() const { return weights_ == nullptr; }
  /// By the operand's id.
  const std::vector<Entry>& entries() const { return entries_; }

  Operand input(DType dtype, Ints shape);
  Operand constant(DType dtype, Ints shape, const void* elements);
  /// The constant whose elements are `element(0)`, `element(1)` and so on.
  template <class Element>
  Operand generate(DType dtype, Ints shape, Element element) {
    const int64_t count = is_rehearsal() ? 0 : element_count(shape);
    std::vector<std::byte> bytes(byte_count(dtype, count));
    for (int64_t index = 0; index < count; ++index) {
      write_element(dtype, bytes.data(), index, element(index));
    }
    return constant(dtype, std::move(shape), bytes.data());
  }
  Operand filled(DType dtype, Ints shape, double value);
  /// The operand, or a copy of it that can be an output.
  Operand output(const Operand& operand);

  Operand call(std::string_view op, Operands inputs, DType dtype, Ints shape, Options options = {});
  /// Declines as such a call would. For one that depends on what a rehearsal cannot know.
  void demand(std::string_view op, const Operand& operand) const;

  /// An operator that broadcasts its inputs, and whose result has the type of the last.
  Operand map(std::string_view op, Operands inputs, Options options = {});
  Operand map(std::string_view op, const Operand& x, double number);
  /// Likewise, for a truth value.
  Operand test(std::string_view op, Operands inputs);
  Operand test(std::string_view op, const Operand& x, double number);

  // These three make no call if nothing would change.
  Operand cast(const Operand& x, DType dtype);
  Operand reshape(const Operand& x, Ints shape);
  Operand slice(const Operand& x, Ints starts, const Ints& sizes);

  Operand transpose(const Operand& x, Ints permutation);
  Operand concat(Operands parts, int64_t axis);
  /// The elements at `position(0)`, `position(1)` and so on along an axis.
  template <class Position>
  Operand take(const Operand& x, int64_t axis, int64_t count, Position position) {
    return call("gather", {x, generate(DType::kInt32, {count}, position)}, x.dtype,
                with_size(x.shape, axis, count), {.axis = axis});
  }

 private:
  void check(std::string_view op, const Operand& principal, DType result, int64_t rank) const;
  Operand add_entry(DType dtype, Ints shape, decltype(Entry::source) source);
  Operand over_nothing(const Call& call);

  const Driver& driver_;
  WeightPool* weights_;
  std::vector<Entry> entries_;
  /// By the operand's id.
  std::vector<bool> is_output_;
};

}  // namespace tenon::delegate
