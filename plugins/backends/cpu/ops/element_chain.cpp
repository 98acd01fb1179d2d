#include "cpu/ops/element_chain.hpp"

#include <algorithm>
#include <utility>

namespace tenon::cpu {
namespace {

constexpr size_t kMaxChainInputs = 8;
constexpr int64_t kElementTileBytes = 2048;

void broadcast_into(Dims& dims, const Dims& other) {
  while (dims.size() < other.size()) {
    dims.insert(0, 1);
  }
  for (int axis = -other.size(); axis < 0; ++axis) {
    dims[axis] = std::max(dims[axis], other[axis]);
  }
}

}  // namespace

/// The output is a stack of planes, and a tile is some whole rows of a plane or a part of one row.
class ElementChain::Loop {
 public:
  Loop(std::vector<Stage> stages, std::span<const Tensor> inputs, const Tensor& output, Isa isa)
      : stages_(std::move(stages)),
        output_(output.address),
        output_bytes_(output.element_bytes()),
        activate_(activate_kernel(isa)) {
    int64_t widest = 1;
    sources_.reserve(inputs.size());
    for (const Tensor& input : inputs) {
      const int64_t bytes = input.element_bytes();
      sources_.push_back({input.address, bytes, spread_kernel(isa, bytes)});
      widest = std::max(widest, bytes);
    }
    for (const Stage& stage : stages_) {
      widest = std::max<int64_t>(widest, bits_of(stage.function.result) / 8);
    }
    for (const int64_t axis : output.order()) {
      add_axis(inputs, axis);
    }
    while (sizes_.size() < 2) {
      sizes_.insert(0, 1);
      for (Source& source : sources_) {
        source.strides.insert(0, 0);
      }
    }
    const int64_t tile_elements = kElementTileBytes / widest;
    tile_columns_ = std::min(sizes_[-1], tile_elements);
    tile_rows_ = std::min(sizes_[-2], tile_elements / tile_columns_);
    tiles_ = sizes_;
    tiles_[-1] = ceil_div(sizes_[-1], tile_columns_);
    tiles_[-2] = ceil_div(sizes_[-2], tile_rows_);
  }

  void operator()(const Frame& frame) const {
    const auto passes = static_cast<int64_t>(stages_.size() + 1);
    frame.parallel(tiles_.product(), passes * tile_rows_ * tile_columns_,
                   [&](int64_t begin, int64_t end, int) { run_tiles(frame, begin, end); });
  }

 private:
  struct Source {
    Address address;
    int64_t element_bytes;
    Spread spread;
    Dims strides;  // along `sizes_`
  };

  struct Tile {
    Dims start;
    int64_t rows;
    int64_t columns;
  };

  /// A tile of one input, kept while later tiles need the same elements.
  struct Staging {
    alignas(64) std::byte elements[kElementTileBytes];
    const std::byte* origin = nullptr;
    int64_t count = 0;
  };

  void add_axis(std::span<const Tensor> inputs, int64_t axis) {
    const int64_t size = inputs.front().dims[axis];
    if (size == 1) {
      return;
    }
    bool merges = !sizes_.empty();
    for (size_t index = 0; merges && index < inputs.size(); ++index) {
      merges = sources_[index].strides[-1] == inputs[index].strides[axis] * size;
    }
    if (!merges) {
      sizes_.push_back(1);
    }
    sizes_[-1] *= size;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!merges) {
        sources_[index].strides.push_back(0);
      }
      sources_[index].strides[-1] = inputs[index].strides[axis];
    }
  }

  void run_tiles(const Frame& frame, int64_t begin, int64_t end) const {
    Staging stagings[kMaxChainInputs];
    Tile tile{sizes_, 0, 0};
    int64_t position = 0;
    int64_t rest = begin;
    for (int axis = sizes_.size() - 1; axis >= 0; --axis) {
      tile.start[axis] = rest == 0 ? 0 : rest % tiles_[axis] * tile_size(axis);
      rest = rest == 0 ? 0 : rest / tiles_[axis];
      position += tile.start[axis] * sizes_.product(axis + 1, sizes_.size());
    }
    for (int64_t index = begin; index < end; ++index) {
      tile.rows = std::min(tile_rows_, sizes_[-2] - tile.start[-2]);
      tile.columns = std::min(tile_columns_, sizes_[-1] - tile.start[-1]);
      std::array<const void*, kMaxChainInputs> inputs;
      for (size_t slot = 0; slot < sources_.size(); ++slot) {
        inputs[slot] = fetch(frame, sources_[slot], tile, stagings[slot]);
      }
      const int64_t count = tile.rows * tile.columns;
      run_stages(inputs, frame.data<std::byte>(output_) + position * output_bytes_, count);
      position += count;
      advance(tile.start);
    }
  }

  int64_t tile_size(int axis) const {
    const int from_end = sizes_.size() - axis;
    return from_end > 2 ? 1 : (from_end == 2 ? tile_rows_ : tile_columns_);
  }

  void advance(Dims& start) const {
    for (int axis = sizes_.size() - 1; axis >= 0; --axis) {
      start[axis] += tile_size(axis);
      if (start[axis] < sizes_[axis]) {
        return;
      }
      start[axis] = 0;
    }
  }

  static const void* fetch(const Frame& frame, const Source& source, const Tile& tile,
                           Staging& staging) {
    int64_t offset = 0;
    for (int axis = 0; axis < tile.start.size(); ++axis) {
      offset += tile.start[axis] * source.strides[axis];
    }
    const std::byte* origin = frame.data<std::byte>(source.address) + offset * source.element_bytes;
    const int64_t row_stride = source.strides[-2];
    const int64_t column_stride = source.strides[-1];
    if (column_stride == 1 && (tile.rows == 1 || row_stride == tile.columns)) {
      return origin;
    }
    if (staging.origin != origin || staging.count < tile.rows * tile.columns) {
      source.spread(origin, row_stride, column_stride, tile.rows, tile.columns, staging.elements);
      staging.origin = origin;
      staging.count = tile.rows * tile.columns;
    }
    return staging.elements;
  }

  void run_stages(const std::array<const void*, kMaxChainInputs>& inputs, void* output,
                  int64_t count) const {
    // Two, because a result may be wider than the one that it is made from.
    alignas(64) std::byte results[2][kElementTileBytes];
    void* previous = nullptr;
    for (const Stage& stage : stages_) {
      const ElementFunction& function = stage.function;
      void* const spare = results[previous == results[0] ? 1 : 0];
      ElementRun run{{},
                     &stage == &stages_.back() ? output : spare,
                     count,
                     function.activation.alpha,
                     function.activation.beta};
      for (int slot = 0; slot < stage.input_count; ++slot) {
        const int input = stage.inputs[slot];
        run.inputs[slot] = input == Stage::kPreviousResult ? previous : inputs[input];
      }
      if (function.kernel != nullptr) {
        function.kernel(run);
      } else {
        activate_(function.activation, static_cast<const float*>(run.inputs[0]),
                  static_cast<float*>(run.output), count);
      }
      previous = run.output;
    }
  }

  std::vector<Stage> stages_;
  std::vector<Source> sources_;
  Address output_;
  int64_t output_bytes_;
  Activate activate_;
  Dims sizes_;  // the output's axes as they lie in memory, merged where every input allows it
  Dims tiles_;  // how many there are along each
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
};

void ElementChain::then(const ElementFunction& function, std::span<const Tensor* const> inputs) {
  Dims dims = dims_;
  for (const Tensor* input : inputs) {
    if (input != kPrevious) {
      broadcast_into(dims, input->dims);
    }
  }
  // A result that is about to be broadcast is stored, rather than computed for each repeat.
  int previous = Stage::kPreviousResult;
  const bool is_full = inputs_.size() + inputs.size() > kMaxChainInputs;
  if (!stages_.empty() && (is_full || dims.product() != dims_.product())) {
    const Tensor stored = binder_.temporary(stages_.back().function.result, dims_, result_order());
    emit(stored, "elementwise");
    previous = add_input(stored);
  }
  dims_ = dims;
  Stage stage{function};
  for (const Tensor* input : inputs) {
    stage.inputs[stage.input_count++] = input == kPrevious ? previous : add_input(*input);
  }
  stages_.push_back(stage);
}

void ElementChain::then(ElementOp op, std::initializer_list<const Tensor*> inputs) {
  then({float_math_kernel(binder_.isa(), op)}, std::span(inputs.begin(), inputs.size()));
}

void ElementChain::finish(Operand output, const char* name) {
  dims_ = binder_.dims(output);
  const Order order = result_order();
  const auto spent = std::find_if(inputs_.begin(), inputs_.end(), [&](const Tensor& input) {
    return input.dims == dims_ && input.is_dense(order) && binder_.can_overwrite(output, input);
  });
  emit(spent != inputs_.end() ? binder_.output_over(output, *spent) : binder_.output(output, order),
       name);
}

int ElementChain::add_input(const Tensor& input) {
  const auto known = std::find_if(inputs_.begin(), inputs_.end(), [&](const Tensor& other) {
    return other.address == input.address && other.dims == input.dims &&
           other.strides == input.strides;
  });
  if (known != inputs_.end()) {
    return static_cast<int>(known - inputs_.begin());
  }
  inputs_.push_back(input);
  return static_cast<int>(inputs_.size() - 1);
}

/// An order that is not the plain one was chosen by some kernel, and the next may want it too.
Order ElementChain::result_order() const {
  const Order plain = plain_order(dims_.size());
  for (const Tensor& input : inputs_) {
    if (input.dims == dims_ && !input.is_dense(plain)) {
      if (const Order order = input.order(); order != plain) {
        return order;
      }
    }
  }
  return plain;
}

void ElementChain::emit(const Tensor& output, const char* name) {
  const Order order = output.order();
  for (Tensor& input : inputs_) {
    input = input.broadcast_to(dims_);
    // The tiled transposition beats reading across the grain.
    if (!input.is_dense(order) && input.is_dense()) {
      input = binder_.arranged(input, order);
    }
  }
  const int64_t flops = output.size() * static_cast<int64_t>(stages_.size());
  binder_.step(name, flops, Loop(std::exchange(stages_, {}), inputs_, output, binder_.isa()));
  inputs_.clear();
}

}  // namespace tenon::cpu
