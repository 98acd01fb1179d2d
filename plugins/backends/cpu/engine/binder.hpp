// Turns a schedule into the steps for one set of shapes, and serves the kernels meanwhile.
//
// Layout is decided here. Every operand is a strided view, so a kernel takes its inputs as they lie
// or asks for an order, which costs a copy only when they lie otherwise.
#pragma once

#include <functional>
#include <vector>

#include "cpu/engine/frame.hpp"
#include "cpu/engine/machine.hpp"
#include "cpu/engine/schedule.hpp"

namespace tenon::cpu {

struct Step {
  std::function<void(const Frame&)> run;
  const char* name;
  size_t node;
  int64_t flops;
};

struct Buffer {
  enum class Kind { kScratch, kInput, kOutput, kConstant };

  Kind kind = Kind::kScratch;
  uint64_t place = 0;  // an offset in the scratch, an input's or output's index, or an operand's
  uint64_t bytes = 0;
  int first_entry = 0;
  int last_entry = 0;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  uint64_t scratch_bytes = 0;
};

class Binder {
 public:
  static Plan bind(const Schedule& schedule, const Machine& machine, const plugin::Shapes& shapes);

  Isa isa() const { return machine_.isa; }
  const Machine& machine() const { return machine_; }

  Dims dims(Operand operand) const { return shapes_[operand].dims(); }
  /// The elements of an operand that decides a shape.
  TensorView elements(Operand operand) const { return shapes_[operand]; }

  // ---- Inputs ----

  /// As it lies, with any strides.
  Tensor input(Operand operand);
  /// Dense in the given order.
  Tensor input(Operand operand, const Order& order);
  /// Dense in whichever order it has.
  Tensor dense(Operand operand) { return input(operand, input(operand).order()); }
  Tensor plain(Operand operand) { return input(operand, plain_order(shapes_[operand].rank())); }

  // ---- Outputs ----

  Tensor output(Operand operand, const Order& order);
  Tensor output(Operand operand) { return output(operand, plain_order(shapes_[operand].rank())); }
  /// Whether an output may take the memory of this input: it is dense, has the output's sizes and
  /// element width, has no later reader, and no other input is a different view of it.
  bool can_overwrite(Operand output, const Tensor& input) const;
  /// How many of this kernel's inputs lie in the same buffer as the view.
  int readers_of(const Tensor& view) const;
  /// Dense in the order of `input`, which has the same rank, and in its memory if that is allowed.
  Tensor output_over(Operand operand, const Tensor& input);
  /// Makes the output a view of an input or of a temporary, at no cost.
  void alias(Operand operand, const Tensor& view);
  /// For Run::allocate_output, which a node with data-dependent sizes calls in its step.
  size_t output_index(Operand operand) const;

  // ---- Memory that lasts for the steps of this kernel ----

  Tensor temporary(DType dtype, const Dims& dims, const Order& order);
  Tensor temporary(DType dtype, const Dims& dims) {
    return temporary(dtype, dims, plain_order(dims.size()));
  }
  Workspace workspace(int64_t bytes_per_worker);
  /// `view` itself if it is dense in that order, or else a temporary copy that is.
  Tensor arranged(const Tensor& view, const Order& order);

  // ---- Steps ----

  /// `name` is a literal, for the profile. `run` must not allocate.
  void step(const char* name, int64_t flops, std::function<void(const Frame&)> run);
  /// Makes the profile name a later node of this kernel for the steps that follow.
  void attribute_steps_to(Node node);
  /// Copies between views of equal sizes and element width, with any strides.
  void copy(const Tensor& from, const Tensor& to);

 private:
  Binder(const Schedule& schedule, const Machine& machine, const plugin::Shapes& shapes);

  void bind_entry(const Schedule::Entry& entry);
  Address add_buffer(Buffer::Kind kind, uint64_t place, uint64_t bytes);
  Tensor external(Operand operand, Buffer::Kind kind, uint64_t place);
  int remember(Operand operand, const Tensor& view);
  void deliver(Operand operand);
  void place_buffers();

  /// Where an operand is, as indices of `views_`.
  struct Location {
    int original = -1;
    int rearranged = -1;  // the latest copy in another order
  };

  const Schedule& schedule_;
  const Machine& machine_;
  const plugin::Shapes& shapes_;
  Plan plan_;
  std::vector<Location> locations_;
  std::vector<Tensor> views_;
  int entry_ = 0;
  size_t node_ = 0;
};

}  // namespace tenon::cpu
