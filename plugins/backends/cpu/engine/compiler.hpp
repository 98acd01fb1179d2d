// Turns a partition into a schedule, and serves the operators' compile functions meanwhile.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cpu/engine/machine.hpp"
#include "cpu/engine/mapped_constant.hpp"
#include "cpu/engine/schedule.hpp"
#include "cpu/engine/weight_memory.hpp"

namespace tenon::cpu {

/// Whether a list with `count` entries, such as one for each channel, may be made at compile. The
/// limit on memory does not count it, so a long one needs constant weights that are as large.
bool may_list(Operand weights, int64_t count);

class Compiler {
 public:
  static Schedule compile(const plugin::Partition& partition, const Machine& machine,
                          plugin::Context context);

  Isa isa() const { return machine_.isa; }
  const Machine& machine() const { return machine_; }

  // A kernel's constant inputs are copied for it, and the Binder serves them like any other,
  // unless it has consumed them.

  /// Says that the kernel has read all it needs of this constant.
  void consume(Operand constant) { consumed_.push_back(constant); }
  /// Memory that lives as long as the program, 64-byte aligned and not cleared.
  template <class T = float>
  T* allocate(size_t count) {
    return reinterpret_cast<T*>(memory_.allocate(count * sizeof(T)));
  }
  /// Consumes a constant, and returns `count` elements that `fill(elements)` has made of it.
  /// Kernels that name the same `form` share them.
  template <class T = float, class Fill>
  const T* derive(Operand constant, const std::string& form, size_t count, const Fill& fill) {
    consume(constant);
    void*& packed = shared_memory(constant.raw(), form);
    if (packed == nullptr) {
      packed = allocate<T>(count);
      if (count > 0) {  // the other axes of an empty constant may be too long to loop over
        fill(static_cast<T*>(packed));
      }
    }
    return static_cast<const T*>(packed);
  }

  /// The same with `fill(constant, elements)`, which is given it whole; see MappedConstant.
  template <class T = float, class Fill>
  const T* pack(Operand constant, const std::string& form, size_t count, const Fill& fill) {
    return derive<T>(constant, form, count,
                     [&](T* to) { fill(MappedConstant(constant).view(), to); });
  }

  /// Where kernels keep what they have made of `source` in some form. It starts as null.
  void*& shared_memory(const void* source, const std::string& form) {
    return packed_[{source, form}];
  }

  /// The node that may be fused onto `operand`: its only reader, if nobody else can see it and no
  /// other kernel has taken that node.
  std::optional<Node> sole_reader(Operand operand) const;
  /// The node that writes an operand which has a sole reader, if it is the one being compiled, or
  /// a later one that no kernel has taken. That too may be absorbed, before its reader is.
  std::optional<Node> pending_writer(Operand operand) const;
  /// Makes a sole reader part of the kernel being compiled, which then runs at that node's turn,
  /// may read its inputs, and writes its outputs in place of the operand between them.
  void absorb(Node node);

 private:
  Compiler(const plugin::Partition& partition, const Machine& machine, plugin::Context context);

  Schedule::Entry compile_node(size_t index);
  void keep_constant(Operand constant);

  const plugin::Partition& partition_;
  const Machine& machine_;
  WeightMemory memory_;
  Schedule schedule_;
  std::vector<std::vector<size_t>> readers_;  // of each operand, once for each use
  std::vector<bool> taken_;                   // by node
  std::map<std::pair<const void*, std::string>, void*> packed_;

  // Of the kernel being compiled.
  std::vector<size_t> members_;
  std::vector<Operand> consumed_;
};

}  // namespace tenon::cpu
