// Lowers a schedule to a list of dispatches, for one set of shapes.
#pragma once

#include <span>
#include <vector>

#include "gpu/compiler.hpp"
#include "gpu/plan.hpp"

namespace tenon::gpu {

class Binder {
 public:
  static Plan bind(const Schedule& schedule, const plugin::Shapes& shapes, const Device& device);

  const Device& device() const { return device_; }
  Dims dims(Operand operand) const;
  /// The elements of an operand that decides a shape.
  TensorView elements(Operand operand) const { return shapes_[operand]; }
  /// The same as integers; none for an operand that is left out.
  Dims integers(Operand operand) const;

  /// An operand as it lies: with any offset and any strides.
  Tensor input(Operand operand);
  /// Dense in this order, and aligned for vec4. It is copied if need be, once for all its readers.
  Tensor dense(Operand operand, const Order& order);
  Tensor dense(const Tensor& tensor, const Order& order);
  Tensor plain(Operand operand);

  /// New dense memory, aligned for vec4 and padded to a whole one. The operand may be the one
  /// output of a later node, which is then left out at these shapes.
  Tensor output(Operand operand, const Order& order);
  Tensor output(Operand operand);  // plain
  /// In the preferred order of a tensor of the same rank, unless it leaves the partition.
  Tensor output_like(Operand operand, const Tensor& model);
  bool is_halved(Operand operand) const { return schedule_.halved[operand.index()]; }
  bool leaves_partition(Operand operand) const;
  Tensor temporary(DType dtype, const Dims& dims, const Order& order);
  Tensor temporary(DType dtype, const Dims& dims);  // plain
  /// The tensor itself, or if it is absent or empty, a stand-in that is bound but never read.
  Tensor bindable(const Tensor& tensor);
  /// Throws if the device's kernels could not reach all of such a tensor.
  void require_fits(DType dtype, const Dims& dims) const;
  /// Makes an operand a view of other memory.
  void alias(Operand operand, const Tensor& view);
  /// A vector of 32-bit words computed at bind.
  Tensor table(std::span<const Word> words, DType dtype = DType::kInt32);
  /// An ivec4 in which a kernel reports an index that is out of range, which fails the run:
  /// (1, the size of the axis, the index's low word, its high word).
  Tensor fault();

  /// `tensors` and `parameters` are in the order of the kernel's spec. Dispatches may run in any
  /// order that respects what they read and write.
  void dispatch(KernelId kernel, const std::vector<Tensor>& tensors,
                const std::vector<Word>& parameters, const Grid& grid, uint64_t flops = 0);
  /// Between two views with equal dims, of which either may be halved.
  void copy(const Tensor& from, const Tensor& to);

 private:
  Binder(const Schedule& schedule, const plugin::Shapes& shapes, const Device& device);

  void bind_entry(const Schedule::Entry& entry);
  void add_step(Step step, const KernelSpec& spec);
  Tensor allocate(DType dtype, const Dims& dims, const Order& order, bool halved);
  void take_input(size_t index);
  void give_output(size_t index);

  const Schedule& schedule_;
  const plugin::Shapes& shapes_;
  const Device& device_;
  Plan plan_;
  size_t node_ = 0;
  bool sees_halves_ = false;
  std::vector<std::vector<Tensor>> views_;  // by operand: as it was made, then its copies
};

}  // namespace tenon::gpu
