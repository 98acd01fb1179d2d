#include "core/plan/programs.hpp"

#include <algorithm>

namespace tenon {
namespace {

bool decides_some_shape(const Value& value) {
  return std::any_of(value.uses.begin(), value.uses.end(),
                     [](const Use& use) { return use.node->op->is_shape_operand(use.input); });
}

}  // namespace

Program::Program(std::shared_ptr<Backend> backend, std::shared_ptr<PartitionView> partition)
    : backend_(std::move(backend)),
      partition_(std::move(partition)),
      handle_(nullptr, backend_->table().destroy_program) {
  void* program = nullptr;
  try {
    check(backend_->table().compile(backend_->instance(), &partition_->raw(), &program));
  } catch (const Error& error) {
    if (error.code() == TENON_ERROR_INVALID_MODEL) {
      throw;  // a damaged weight, which no other backend could read either
    }
    throw CompileError(error, backend_->name());
  }
  handle_.reset(program);
  partition_->drop_constants();
}

bool compiles_per_shape(const Backend& backend, const PartitionView& partition) {
  const auto is_open = [](const Value* value) {
    return !value->constant && (!value->type.static_dims() || decides_some_shape(*value));
  };
  return backend.has_fixed_shapes() &&
         std::any_of(partition.operands().begin(), partition.operands().end(), is_open);
}

Programs::Programs(std::shared_ptr<Backend> backend, std::shared_ptr<PartitionView> partition,
                   size_t capacity)
    : backend_(std::move(backend)), partition_(std::move(partition)), capacity_(capacity) {
  if (compiles_per_shape(*backend_, *partition_)) {
    partition_->drop_constants();  // each compile takes them from the graph, which keeps them
    inputs_.insert(partition_->inputs().begin(), partition_->inputs().end());
  } else {
    general_ = std::make_shared<Program>(backend_, partition_);
  }
}

/// What arrives with each run is no constant, even if the host knows it at bind; unless it also
/// decides a shape.
Fact Programs::fixed_fact(Frame& frame, const Value& value) const {
  Fact fact = frame.fact(value);
  if (fact.constant && inputs_.contains(&value) && !decides_some_shape(value)) {
    fact.constant.reset();
  }
  return fact;
}

std::shared_ptr<const Program> Programs::program_for(Frame& frame) {
  if (general_) {
    return general_;
  }
  Ints key;
  for (const Value* operand : partition_->operands()) {
    const Fact fact = fixed_fact(frame, *operand);
    const bool elements_vary = fact.constant && !operand->constant;
    append_to_key(key,
                  elements_vary ? fact.constant->load()
                                : Tensor(fact.type.dtype, *fact.type.static_dims(), nullptr),
                  elements_vary);
  }

  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(by_shapes_.begin(), by_shapes_.end(),
                                  [&key](const auto& entry) { return entry.first == key; });
  if (found != by_shapes_.end()) {
    by_shapes_.splice(by_shapes_.begin(), by_shapes_, found);
    return found->second;
  }
  auto fixed = std::make_shared<PartitionView>(
      partition_->nodes(), partition_->inputs(), partition_->outputs(), PartitionView::Hints(),
      [&](const Value& value) { return fixed_fact(frame, value); });
  by_shapes_.emplace_front(std::move(key), std::make_shared<Program>(backend_, std::move(fixed)));
  by_shapes_.resize(std::min(by_shapes_.size(), capacity_));
  return by_shapes_.front().second;
}

void Programs::trim() {
  const std::scoped_lock lock(mutex_);
  by_shapes_.remove_if([](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace tenon
