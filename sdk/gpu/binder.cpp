#include "gpu/binder.hpp"

#include <algorithm>
#include <string>

#include "gpu/hazards.hpp"
#include "tenon/numeric.hpp"

namespace tenon::gpu {
namespace {

void require_bindable(uint64_t bytes, const Limits& limits) {
  if (bytes > limits.max_region_bytes) {
    throw Error(TENON_ERROR_UNSUPPORTED, "a tensor needs " + std::to_string(bytes) +
                                             " bytes, but the device's kernels reach at most " +
                                             std::to_string(limits.max_region_bytes));
  }
}

bool is_aligned_and_dense(const Tensor& tensor, const Order& order) {
  return tensor.is_dense(order) && tensor.offset % (tensor.halved ? 8 : 4) == 0;
}

/// The words that hold a tensor in the host's layout, in which narrow elements are packed.
int64_t packed_words(const Tensor& tensor) {
  return ceil_div(byte_count(tensor.dtype, tensor.size()), 4);
}

}  // namespace

Binder::Binder(const Schedule& schedule, const plugin::Shapes& shapes, const Device& device)
    : schedule_(schedule), shapes_(shapes), device_(device) {
  for (const Tensor& constant : schedule.constants) {
    views_.push_back({constant});
  }
}

Plan Binder::bind(const Schedule& schedule, const plugin::Shapes& shapes, const Device& device) {
  Binder binder(schedule, shapes, device);
  for (size_t index = 0; index < schedule.inputs.size(); ++index) {
    binder.take_input(index);
  }
  for (const Schedule::Entry& entry : schedule.entries) {
    binder.bind_entry(entry);
  }
  for (size_t index = 0; index < schedule.outputs.size(); ++index) {
    binder.give_output(index);
  }
  arrange(binder.plan_, schedule, device.limits());
  return std::move(binder.plan_);
}

void Binder::bind_entry(const Schedule::Entry& entry) {
  node_ = entry.node;
  sees_halves_ = entry.sees_halves;
  if (!entry.outputs.empty() && views_[entry.outputs.front().index()].front()) {
    return;  // an earlier kernel has done its work
  }
  const auto is_empty = [this](Operand operand) { return shapes_[operand].size() == 0; };
  if (!std::all_of(entry.outputs.begin(), entry.outputs.end(), is_empty)) {
    return entry.lower(*this);
  }
  for (const Operand operand : entry.outputs) {
    output(operand);
  }
}

void Binder::take_input(size_t index) {
  const Operand operand = schedule_.inputs[index];
  const Tensor given =
      Tensor::dense(operand.dtype(), dims(operand), plain_order(shapes_[operand].rank()),
                    {Storage::Kind::kInput, index});
  plan_.input_bytes.push_back(4 * packed_words(given));
  require_bindable(plan_.input_bytes.back(), device_.limits());
  const int bits = bits_of(given.dtype);
  if (bits >= 32 && given.size() > 0) {
    return alias(operand, given);
  }
  dispatch(schedule_.unpack, {output(operand), given}, {given.size(), bits},
           {ceil_div(given.size(), 256), 1, 1});
}

void Binder::give_output(size_t index) {
  sees_halves_ = false;
  const Operand operand = schedule_.outputs[index];
  Tensor result = input(operand);
  if (result.size() == 0) {
    return;
  }
  // The kernel that made a result writes straight to the output, if the layouts agree.
  const auto can_move = [this](const Tensor& tensor) {
    if (tensor.storage.kind != Storage::Kind::kScratch || tensor.offset != 0) {
      return false;
    }
    const Allocation& memory = plan_.scratch[tensor.storage.index];
    return !memory.output && tensor.is_dense(plain_order(tensor.rank())) &&
           memory.bytes == byte_count(tensor.dtype, tensor.size());
  };
  if (const int bits = bits_of(result.dtype); bits < 32) {
    const Tensor words = temporary(DType::kUint32, {packed_words(result)});
    dispatch(schedule_.pack, {words, plain(operand)}, {result.size(), bits},
             {ceil_div(words.size(), 256), 1, 1});
    result = words;
  } else if (!can_move(result)) {
    result = temporary(result.dtype, result.dims);
    copy(input(operand), result);
  }
  plan_.scratch[result.storage.index].output = index;
}

Dims Binder::dims(Operand operand) const {
  const TensorView shape = shapes_[operand];
  return {shape.dims().begin(), shape.dims().end()};
}

Dims Binder::integers(Operand operand) const {
  Dims values(operand ? shapes_[operand].size() : 0);
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    values[index] = read_element<int64_t>(operand.dtype(), shapes_[operand].data(), index);
  }
  return values;
}

Tensor Binder::input(Operand operand) {
  std::vector<Tensor>& views = views_[operand.index()];
  const Tensor& made = views.front();
  if (!made) {
    throw Error(TENON_ERROR_INTERNAL, "'" + std::string(operand.name()) + "' is not on the device");
  }
  const auto usable = std::find_if(views.begin(), views.end(), [this](const Tensor& view) {
    return sees_halves_ || !view.halved;
  });
  if (usable != views.end()) {
    return *usable;
  }
  Tensor widened = temporary(made.dtype, made.dims, made.preferred_order());
  copy(made, widened);
  return views.emplace_back(std::move(widened));
}

Tensor Binder::dense(Operand operand, const Order& order) {
  const bool halved = sees_halves_ && is_halved(operand);
  for (const Tensor& view : views_[operand.index()]) {
    if (view && view.halved == halved && is_aligned_and_dense(view, order)) {
      return dense(view, order);
    }
  }
  Tensor made = dense(input(operand), order);
  return views_[operand.index()].emplace_back(std::move(made));
}

Tensor Binder::dense(const Tensor& tensor, const Order& order) {
  if (is_aligned_and_dense(tensor, order)) {
    Tensor same = Tensor::dense(tensor.dtype, tensor.dims, order, tensor.storage);
    same.offset = tensor.offset;
    same.halved = tensor.halved;
    return same;
  }
  Tensor result = allocate(tensor.dtype, tensor.dims, order, tensor.halved);
  copy(tensor, result);
  return result;
}

Tensor Binder::plain(Operand operand) {
  return dense(operand, plain_order(shapes_[operand].rank()));
}

Tensor Binder::output(Operand operand, const Order& order) {
  Tensor tensor = allocate(operand.dtype(), dims(operand), order, is_halved(operand));
  alias(operand, tensor);
  return tensor;
}

Tensor Binder::output(Operand operand) {
  return output(operand, plain_order(shapes_[operand].rank()));
}

Tensor Binder::output_like(Operand operand, const Tensor& model) {
  return leaves_partition(operand) ? output(operand) : output(operand, model.preferred_order());
}

bool Binder::leaves_partition(Operand operand) const {
  return schedule_.leaves[operand.index()];
}

Tensor Binder::allocate(DType dtype, const Dims& dims, const Order& order, bool halved) {
  require_fits(dtype, dims);
  Tensor tensor =
      Tensor::dense(dtype, dims, order, {Storage::Kind::kScratch, plan_.scratch.size()});
  tensor.halved = halved;
  plan_.scratch.push_back({static_cast<uint64_t>(tensor.size() * tensor.bytes_per_cell())});
  return tensor;
}

Tensor Binder::temporary(DType dtype, const Dims& dims, const Order& order) {
  return allocate(dtype, dims, order, false);
}

Tensor Binder::temporary(DType dtype, const Dims& dims) {
  return temporary(dtype, dims, plain_order(static_cast<int>(dims.size())));
}

Tensor Binder::bindable(const Tensor& tensor) {
  return tensor && tensor.size() > 0 ? tensor : temporary(DType::kFloat32, {4});
}

void Binder::require_fits(DType dtype, const Dims& dims) const {
  require_bindable(element_count(dims) * cell_bytes(dtype), device_.limits());
}

void Binder::alias(Operand operand, const Tensor& view) {
  views_[operand.index()] = {view};
}

Tensor Binder::table(std::span<const Word> words, DType dtype) {
  std::vector<uint32_t>& all = plan_.table_words;
  const int64_t bytes = 4 * std::ssize(words);
  require_bindable(bytes, device_.limits());
  plan_.tables.push_back({static_cast<uint64_t>(bytes), 4 * all.size()});
  for (const Word word : words) {
    all.push_back(word.bits);
  }
  all.resize(round_up(all.size() + 1, device_.limits().offset_alignment / 4));
  return Tensor::dense(dtype, {bytes / cell_bytes(dtype)}, {0},
                       {Storage::Kind::kTable, plan_.tables.size() - 1});
}

Tensor Binder::fault() {
  plan_.checks_indices = true;
  return Tensor::dense(DType::kInt32, {4}, {0}, {Storage::Kind::kFault});
}

void Binder::dispatch(KernelId kernel, const std::vector<Tensor>& tensors,
                      const std::vector<Word>& parameters, const Grid& grid, uint64_t flops) {
  if (element_count(grid) == 0) {
    return;
  }
  const KernelSpec& spec = schedule_.kernels[kernel].spec;
  if (tensors.size() != spec.buffers.size() ||
      3 + tensors.size() + parameters.size() != spec.parameter_words()) {
    throw Error(TENON_ERROR_INTERNAL, "the arguments do not match kernel " + spec.name);
  }
  Step step{.kernel = kernel, .node = node_, .parameters = {0, 0, 0}};
  for (size_t slot = 0; slot < tensors.size(); ++slot) {
    const int64_t origin = tensors[slot].offset * tensors[slot].bytes_per_cell();
    const int64_t item = item_bytes(spec.buffers[slot]);
    if (!tensors[slot] || origin % item != 0) {
      throw Error(TENON_ERROR_INTERNAL, "a buffer of kernel " + spec.name + " is not aligned");
    }
    step.buffers.push_back(tensors[slot].storage);
    step.parameters.push_back(Word(origin / item).bits);
  }
  for (const Word parameter : parameters) {
    step.parameters.push_back(parameter.bits);
  }
  step.groups = {Word(grid[0]).bits, Word(grid[1]).bits, Word(grid[2]).bits};
  step.flops = flops;
  add_step(std::move(step), spec);
}

void Binder::add_step(Step step, const KernelSpec& spec) {
  const bool is_too_long = step.flops > most_flops_at_once(device_.limits());
  for (size_t axis = 3; axis-- > 0;) {
    if (step.groups[axis] > (is_too_long ? 1 : device_.limits().max_groups[axis])) {
      step.flops /= 2;
      Step second = step;
      step.groups[axis] /= 2;
      second.groups[axis] -= step.groups[axis];
      second.parameters[axis] += step.groups[axis];
      add_step(std::move(step), spec);
      return add_step(std::move(second), spec);
    }
  }
  if (!spec.pushes_parameters()) {
    const std::vector<Word> words(step.parameters.begin(), step.parameters.end());
    step.buffers.push_back(table(words).storage);
    step.parameters.clear();
  }
  plan_.steps.push_back(std::move(step));
}

void Binder::copy(const Tensor& from, const Tensor& to) {
  const auto* kernel = cell_bytes(to.dtype) == 8 ? &schedule_.copy_pairs : &schedule_.copy_words;
  if (from.halved) {
    kernel = to.halved ? &schedule_.copy_halves : &schedule_.widen;
  } else if (to.halved) {
    kernel = &schedule_.narrow;
  }
  kernel->value().dispatch(*this, {to, from});
}

}  // namespace tenon::gpu
