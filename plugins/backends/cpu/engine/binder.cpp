#include "cpu/engine/binder.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <string>

#include "cpu/engine/copy.hpp"
#include "tenon/plugin/arena.hpp"

namespace tenon::cpu {
namespace {

/// Sizes that kernels derive from attributes have not been checked by the host.
uint64_t checked_bytes(DType dtype, const Dims& dims) {
  constexpr double kMostElements = 0x1p44;
  double elements = 1;
  for (const int64_t size : dims) {
    // An empty tensor has strides and lines too.
    elements *= size < 0 ? HUGE_VAL : static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (elements > kMostElements) {
    throw Error(TENON_ERROR_OUT_OF_MEMORY, "a kernel's working memory would be too large");
  }
  return byte_count(dtype, dims.product());
}

}  // namespace

Binder::Binder(const Schedule& schedule, const Machine& machine, const plugin::Shapes& shapes)
    : schedule_(schedule),
      machine_(machine),
      shapes_(shapes),
      locations_(schedule.operands.size()) {
  plan_.steps.reserve(schedule.entries.size());
  plan_.buffers.reserve(2 * schedule.entries.size());
  views_.reserve(2 * schedule.entries.size());
  for (size_t index = 0; index < schedule.inputs.size(); ++index) {
    const Operand operand = schedule.inputs[index];
    alias(operand, external(operand, Buffer::Kind::kInput, index));
  }
}

Plan Binder::bind(const Schedule& schedule, const Machine& machine, const plugin::Shapes& shapes) {
  Binder binder(schedule, machine, shapes);
  for (const Schedule::Entry& entry : schedule.entries) {
    binder.bind_entry(entry);
    ++binder.entry_;
  }
  binder.place_buffers();
  return std::move(binder.plan_);
}

void Binder::bind_entry(const Schedule::Entry& entry) {
  const auto is_empty = [this](Operand operand) {
    return shapes_[operand].rank() >= 0 && shapes_[operand].size() == 0;
  };
  if (!entry.data_dependent && std::all_of(entry.outputs.begin(), entry.outputs.end(), is_empty)) {
    for (const Operand operand : entry.outputs) {
      output(operand);
    }
    return;
  }
  node_ = entry.node;
  entry.kernel(*this);
  for (const Operand operand : entry.outputs) {
    if (!entry.data_dependent && schedule_.operands[operand.index()].output_index >= 0) {
      deliver(operand);
    }
  }
}

/// Gets a partition's output to the host: by moving its whole buffer there, or else with a copy.
void Binder::deliver(Operand operand) {
  const Tensor view = input(operand);
  Buffer& buffer = plan_.buffers[view.address.buffer];
  if (buffer.kind == Buffer::Kind::kScratch && view.is_plain() &&
      buffer.bytes == byte_count(view.dtype, view.size())) {
    buffer.kind = Buffer::Kind::kOutput;
    buffer.place = output_index(operand);
    return;
  }
  const Tensor delivered = external(operand, Buffer::Kind::kOutput, output_index(operand));
  copy(view, delivered);
  locations_[operand.index()].rearranged = remember(operand, delivered);
}

void Binder::place_buffers() {
  plugin::ArenaPlanner arena;
  const auto outlives = [](const Buffer* first, const Buffer* second) {
    return first->last_entry > second->last_entry;
  };
  std::priority_queue<const Buffer*, std::vector<const Buffer*>, decltype(outlives)> live(outlives);
  for (Buffer& buffer : plan_.buffers) {
    if (buffer.kind != Buffer::Kind::kScratch) {
      continue;
    }
    for (; !live.empty() && live.top()->last_entry < buffer.first_entry; live.pop()) {
      arena.release(live.top()->place);
    }
    buffer.place = arena.allocate(buffer.bytes);
    live.push(&buffer);
  }
  plan_.scratch_bytes = arena.bytes();
}

Address Binder::add_buffer(Buffer::Kind kind, uint64_t place, uint64_t bytes) {
  plan_.buffers.push_back({kind, place, bytes, entry_, entry_});
  return {static_cast<int32_t>(plan_.buffers.size() - 1)};
}

Tensor Binder::external(Operand operand, Buffer::Kind kind, uint64_t place) {
  const TensorView shape = shapes_[operand];
  return Tensor::dense(operand.dtype(), shape.dims(), plain_order(shape.rank()),
                       add_buffer(kind, place, 0));
}

int Binder::remember(Operand operand, const Tensor& view) {
  Buffer& buffer = plan_.buffers[view.address.buffer];
  buffer.last_entry = std::max(buffer.last_entry, schedule_.operands[operand.index()].last_reader);
  views_.push_back(view);
  return static_cast<int>(views_.size() - 1);
}

Tensor Binder::input(Operand operand) {
  const Location& location = locations_[operand.index()];
  if (location.original < 0) {
    if (schedule_.operands[operand.index()].constant == nullptr) {
      throw Error(TENON_ERROR_INTERNAL, "'" + std::string(operand.name()) + "' has no memory");
    }
    alias(operand, external(operand, Buffer::Kind::kConstant, operand.index()));
  }
  return views_[location.original];
}

Tensor Binder::input(Operand operand, const Order& order) {
  Tensor view = input(operand);
  if (!view.is_dense(order)) {
    int& rearranged = locations_[operand.index()].rearranged;
    if (rearranged < 0 || !views_[rearranged].is_dense(order)) {
      rearranged = remember(operand, arranged(view, order));
    }
    view = views_[rearranged];
  }
  return Tensor::dense(view.dtype, view.dims, order, view.address);
}

Tensor Binder::output(Operand operand, const Order& order) {
  const Tensor view = temporary(operand.dtype(), dims(operand), order);
  alias(operand, view);
  return view;
}

bool Binder::can_overwrite(Operand output, const Tensor& input) const {
  const Buffer& buffer = plan_.buffers[input.address.buffer];
  if (buffer.kind != Buffer::Kind::kScratch || buffer.last_entry > entry_ ||
      bits_of(input.dtype) != bits_of(output.dtype()) || input.dims != dims(output) ||
      !input.is_dense()) {
    return false;
  }
  const Order order = input.order();
  const auto conflicts = [&](int index) {
    if (index < 0 || views_[index].address.buffer != input.address.buffer) {
      return false;
    }
    const Tensor& other = views_[index];
    return other.address != input.address || other.dims != input.dims || !other.is_dense(order);
  };
  const std::vector<Operand>& inputs = schedule_.entries[entry_].inputs;
  return std::none_of(inputs.begin(), inputs.end(), [&](Operand operand) {
    const Location& location = locations_[operand.index()];
    return conflicts(location.original) || conflicts(location.rearranged);
  });
}

int Binder::readers_of(const Tensor& view) const {
  int count = 0;
  for (const Operand operand : schedule_.entries[entry_].inputs) {
    const Location& location = locations_[operand.index()];
    for (const int index : {location.original, location.rearranged}) {
      count += index >= 0 && views_[index].address.buffer == view.address.buffer ? 1 : 0;
    }
  }
  return count;
}

Tensor Binder::output_over(Operand operand, const Tensor& input) {
  if (!can_overwrite(operand, input)) {
    return output(operand, input.order());
  }
  Tensor view = input;
  view.dtype = operand.dtype();
  alias(operand, view);
  return view;
}

void Binder::alias(Operand operand, const Tensor& view) {
  locations_[operand.index()].original = remember(operand, view);
}

size_t Binder::output_index(Operand operand) const {
  return schedule_.operands[operand.index()].output_index;
}

Tensor Binder::temporary(DType dtype, const Dims& dims, const Order& order) {
  const uint64_t bytes = checked_bytes(dtype, dims);
  return Tensor::dense(dtype, dims, order, add_buffer(Buffer::Kind::kScratch, 0, bytes));
}

Workspace Binder::workspace(int64_t bytes_per_worker) {
  const int64_t bytes = round_up(bytes_per_worker, 64);
  return {temporary(DType::kUint8, {machine_.pool.size(), bytes}).address, bytes};
}

Tensor Binder::arranged(const Tensor& view, const Order& order) {
  if (view.is_dense(order)) {
    return Tensor::dense(view.dtype, view.dims, order, view.address);
  }
  const Tensor result = temporary(view.dtype, view.dims, order);
  copy(view, result);
  return result;
}

void Binder::step(const char* name, int64_t flops, std::function<void(const Frame&)> run) {
  plan_.steps.push_back({std::move(run), name, node_, flops});
}

void Binder::attribute_steps_to(Node node) {
  node_ = schedule_.operands[node.output().index()].writer;
}

void Binder::copy(const Tensor& from, const Tensor& to) {
  if (to.size() == 0) {
    return;
  }
  const StridedCopy loop(from, to, isa());
  step(loop.transposes() ? "transpose" : "copy", 0,
       [loop, source = from.address, target = to.address](const Frame& frame) {
         loop.run(frame.data<std::byte>(source), frame.data<std::byte>(target), frame.pool());
       });
}

}  // namespace tenon::cpu
