#include "gpu/compiler.hpp"

#include <algorithm>

#include "gpu/glsl.hpp"
#include "gpu/halves.hpp"
#include "gpu/lanes.hpp"
#include "tenon/numeric.hpp"

namespace tenon::gpu {
namespace {

constexpr uint64_t kSmallestWeightBlock = 64 << 10;
constexpr uint64_t kUsualWeightBlock = 64 << 20;

WalkKernel copy_kernel(Compiler& compiler, BufferSpec to, BufferSpec from) {
  KernelSpec spec{.name = "copy", .buffers = {std::move(to), std::move(from)}};
  spec.body = glsl("copy");
  return {compiler, std::move(spec), 2, TENON_UNKNOWN};
}

WalkKernel float_copy_kernel(Compiler& compiler, bool from_halves, bool to_halves) {
  return copy_kernel(compiler, {"y", "float", true, to_halves}, {"x", "float", false, from_halves});
}

KernelSpec packing_kernel(bool packs) {
  return {.name = packs ? "pack" : "unpack",
          .buffers = {writes("y", "uint"), reads("x", "uint")},
          .parameters = {{"uint", "count"}, {"uint", "bits"}},
          .config = {{"PACKS", packs}},
          .body = glsl("packing")};
}

bool has_narrow_type(Operand operand) {
  return bits_of(operand.dtype()) < 32;
}

}  // namespace

Compiler::Compiler(const plugin::Partition& partition, Device& device)
    : partition_(partition),
      device_(device),
      readers_(partition.operands().size()),
      writers_(readers_.size()),
      taken_(partition.nodes().size()) {
  schedule_.inputs = partition.inputs();
  schedule_.outputs = partition.outputs();
  schedule_.constants.resize(readers_.size());
  schedule_.halved = choose_halved(partition, device.limits());
  schedule_.leaves.resize(readers_.size());
  for (const Operand output : schedule_.outputs) {
    schedule_.leaves[output.index()] = true;
  }
  for (size_t index = 0; index < taken_.size(); ++index) {
    writers_[partition.nodes()[index].output().index()] = index;
    for (const Operand input : data_inputs(partition.nodes()[index])) {
      std::vector<size_t>& readers = readers_[input.index()];
      if (readers.empty() && input.is_constant()) {
        const int64_t cell = is_halved(input) ? 2 : cell_bytes(input.dtype());
        constant_bytes_left_ +=
            round_up(element_count(input.dims()) * cell, device.limits().offset_alignment);
      }
      if (readers.empty() || readers.back() != index) {
        readers.push_back(index);
      }
    }
  }
}

Schedule Compiler::compile(const plugin::Partition& partition, Device& device) {
  Compiler compiler(partition, device);
  Schedule& schedule = compiler.schedule_;
  std::map<size_t, Schedule::Entry> entry_of_turn;
  for (size_t index = 0; index < partition.nodes().size(); ++index) {
    if (!compiler.taken_[index]) {
      Schedule::Entry entry = compiler.compile_node(index);
      const size_t turn = *std::max_element(compiler.members_.begin(), compiler.members_.end());
      entry_of_turn.emplace(turn, std::move(entry));
    }
  }
  for (auto& [turn, entry] : entry_of_turn) {
    schedule.entries.push_back(std::move(entry));
  }
  compiler.declare_transfers();
  compiler.build_pipelines();
  if (compiler.uploads_) {
    compiler.uploads_->finish();
  }
  return std::move(schedule);
}

Schedule::Entry Compiler::compile_node(size_t index) {
  const std::vector<Node>& nodes = partition_.nodes();
  taken_[index] = true;
  members_.assign(1, index);
  consumed_.clear();
  const Operator& entry = *find_operator(nodes[index]);
  Lowering lowering = entry.compile(*this, nodes[index]);

  for (const size_t member : members_) {
    for (const Operand input : data_inputs(nodes[member])) {
      Tensor& uploaded = schedule_.constants[input.index()];
      const auto use = std::find(consumed_.begin(), consumed_.end(), input);
      if (use != consumed_.end()) {
        consumed_.erase(use);
      } else if (input.is_constant() && !uploaded) {
        uploaded = upload_cells(input);
      }
    }
  }
  return {std::move(lowering), index, outputs_of(nodes[members_.back()]),
          entry.halves != Halves::kNever};
}

void Compiler::declare_transfers() {
  const auto any = [](const std::vector<Operand>& operands, bool (*test)(Operand)) {
    return std::any_of(operands.begin(), operands.end(), test);
  };
  schedule_.copy_words = copy_kernel(*this, gpu::writes("y", "uint"), gpu::reads("x", "uint"));
  if (any(partition_.operands(), [](Operand each) { return cell_bytes(each.dtype()) == 8; })) {
    schedule_.copy_pairs = copy_kernel(*this, gpu::writes("y", "uvec2"), gpu::reads("x", "uvec2"));
  }
  if (std::find(schedule_.halved.begin(), schedule_.halved.end(), true) != schedule_.halved.end()) {
    schedule_.copy_halves = float_copy_kernel(*this, true, true);
    schedule_.narrow = float_copy_kernel(*this, false, true);
    schedule_.widen = float_copy_kernel(*this, true, false);
  }
  if (any(schedule_.inputs, has_narrow_type)) {
    schedule_.unpack = kernel(packing_kernel(false));
  }
  if (any(schedule_.outputs, has_narrow_type)) {
    schedule_.pack = kernel(packing_kernel(true));
  }
}

void Compiler::build_pipelines() {
  std::vector<Shader> shaders(schedule_.kernels.size());
  for (const auto& [source, id] : kernel_of_source_) {
    const KernelSpec& spec = schedule_.kernels[id].spec;
    const uint32_t buffers = spec.binding_count();
    if (buffers > device_.limits().max_buffers_per_kernel) {
      throw Error(TENON_ERROR_UNSUPPORTED, "the device cannot bind the " + std::to_string(buffers) +
                                               " buffers of kernel " + spec.name);
    }
    shaders[id] = {spec.name, source, buffers};
  }
  const std::vector<const Pipeline*> pipelines = device_.build(shaders);
  for (size_t id = 0; id < pipelines.size(); ++id) {
    schedule_.kernels[id].pipeline = pipelines[id];
  }
}

bool Compiler::knows_lanes() {
  if (!knows_lanes_) {
    knows_lanes_ = probe_lanes(device_);
  }
  return *knows_lanes_;
}

KernelId Compiler::kernel(KernelSpec spec) {
  const auto [known, is_new] = kernel_of_source_.emplace(spec.source(), schedule_.kernels.size());
  if (is_new) {
    schedule_.kernels.push_back({std::move(spec)});
  }
  return known->second;
}

BufferSpec Compiler::reads(std::string name, Operand operand, std::string type) const {
  return {std::move(name), std::move(type), false, is_halved(operand)};
}

BufferSpec Compiler::writes(std::string name, Operand operand, std::string type) const {
  return {std::move(name), std::move(type), true, is_halved(operand)};
}

Tensor Compiler::upload(std::span<const std::byte> bytes, DType dtype) {
  // Weights share blocks, since drivers limit the number of allocations.
  const uint64_t padded = round_up(std::max<int64_t>(bytes.size(), 1), 16);
  const uint64_t spacing = round_up(padded, device_.limits().offset_alignment);
  if (spacing > free_weights_.bytes) {
    const uint64_t block = std::max(
        spacing, std::clamp(constant_bytes_left_, kSmallestWeightBlock, kUsualWeightBlock));
    free_weights_ = {schedule_.weight_blocks.emplace_back(device_.allocate(block)).get(), 0, block};
  }
  if (!uploads_) {
    uploads_ = device_.create_queue();
  }
  if (!bytes.empty()) {
    uploads_->upload(bytes, *free_weights_.buffer, free_weights_.offset);
  }
  schedule_.weights.push_back({free_weights_.buffer, free_weights_.offset, padded});
  free_weights_.offset += spacing;
  free_weights_.bytes -= spacing;
  constant_bytes_left_ -= std::min(constant_bytes_left_, spacing);
  return Tensor::dense(dtype, {std::ssize(bytes) / cell_bytes(dtype)}, {0},
                       {Storage::Kind::kWeight, schedule_.weights.size() - 1});
}

Tensor Compiler::upload(std::span<const float> elements, Operand constant) {
  if (!is_halved(constant)) {
    return upload(std::as_bytes(elements));
  }
  const std::vector<uint16_t> halves = round_to_halves(elements);
  Tensor tensor = upload(std::as_bytes(std::span(halves)));
  tensor.dims = {std::ssize(elements)};
  tensor.halved = true;
  return tensor;
}

Tensor Compiler::upload_cells(Operand constant) {
  const OpenConstant elements(constant);
  const Dims dims(elements.dims().begin(), elements.dims().end());
  if (elements.dtype() == DType::kFloat32) {
    return *upload(elements.elements<float>(), constant).reshaped(dims);
  }
  std::span bytes(static_cast<const std::byte*>(elements.data()), elements.bytes());
  std::vector<uint32_t> cells;
  if (bits_of(elements.dtype()) < 32) {
    cells.resize(elements.size());
    for (int64_t index = 0; index < std::ssize(cells); ++index) {
      cells[index] = static_cast<uint32_t>(read_bits(elements.dtype(), elements.data(), index));
    }
    bytes = std::as_bytes(std::span(cells));
  }
  return *upload(bytes, elements.dtype()).reshaped(dims);
}

std::vector<Node> Compiler::readers(Operand operand) const {
  std::vector<Node> nodes;
  for (const size_t index : readers_[operand.index()]) {
    nodes.push_back(partition_.nodes()[index]);
  }
  return nodes;
}

std::optional<Node> Compiler::sole_reader(Operand operand) const {
  const std::vector<size_t>& readers = readers_[operand.index()];
  const bool is_free =
      !schedule_.leaves[operand.index()] && readers.size() == 1 && !taken_[readers[0]];
  return is_free ? std::optional(partition_.nodes()[readers[0]]) : std::nullopt;
}

void Compiler::absorb(Node node) {
  members_.push_back(writers_[node.output().index()]);
  taken_[members_.back()] = true;
}

}  // namespace tenon::gpu
