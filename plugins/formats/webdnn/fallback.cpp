// From graph_fallback.json to a graph. Allocations' names are its edges, and strides its shapes.
//
// A tensor stays in the order of axes that its operator gave it, and steps that take any shape
// follow. So a chain of NHWC convolutions, biases and activations becomes a chain in NCHW, with a
// Transpose at each end, which backends fuse as they do any other.
#include <algorithm>

#include "step.hpp"
#include "weights.hpp"

namespace tenon::webdnn {
namespace {

struct Allocation {
  Size offset;
  Size size;
  bool is_static = false;
};

void read_arena(const Field& arena, bool is_static, std::map<std::string, Allocation>& to) {
  const Size arena_size = read_size(arena["size"], 0);
  for (const auto& [name, record] : arena["allocations"].members()) {
    const Allocation allocation{read_size(record["offset"], 0), read_size(record["size"], 1),
                                is_static};
    const std::optional<int64_t> room =
        (arena_size - allocation.offset - allocation.size).constant();
    const bool is_fixed = allocation.offset.constant() && allocation.size.constant();
    if (room.value_or(0) < 0 || (is_static && !is_fixed)) {
      record.reject("a place inside its arena");
    }
    to.emplace(name, allocation);
  }
}

/// An axis of 3 * H * W becomes three, since only an axis of its own gives a placeholder a value.
Sizes input_dims(const Layout& layout) {
  Sizes dims;
  for (const auto& [extent, stride] : permuted(layout, memory_order(layout))) {
    if (extent.constant() || extent.terms().size() > 1) {
      dims.push_back(extent);
      continue;
    }
    const auto& [factors, coefficient] = *extent.terms().begin();
    for (const auto& factor : factors) {
      dims.emplace_back(1, Size::Factors{factor});
    }
    if (coefficient != 1) {
      dims.emplace_back(coefficient);
    }
  }
  return dims;
}

Layout without_broadcasts(Layout layout) {
  std::erase_if(layout, [](const Axis& axis) { return axis.stride == 0; });
  return layout;
}

/// Gives a step that takes any shape the axes of `model`, which is another view of this input.
/// Returns false, and changes nothing, if they do not fit its loops.
bool adopt_axes(Step& step, const Layout& input, const Layout& model) {
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (axis != step.axis && input[axis].extent != step.outputs[0].layout[axis].extent) {
      return false;
    }
  }
  const std::optional<std::vector<Piece>> pieces = find_pieces(model, input);
  if (!pieces) {
    return false;
  }
  Order along;
  for (int64_t axis = 0; axis < std::ssize(model); ++axis) {
    if (!model[axis].is_unit() && static_cast<int64_t>((*pieces)[axis].axis) == step.axis) {
      along.push_back(axis);
    }
  }
  if (step.axis && along.size() != 1) {
    return false;
  }
  step.axis = step.axis ? std::optional(along.front()) : std::nullopt;
  for (std::vector<Use>* uses : {&step.inputs, &step.outputs}) {
    for (Use& use : *uses) {
      Layout cut(model.size());
      for (int64_t axis = 0; axis < std::ssize(cut); ++axis) {
        const Axis& whole = use.layout[(*pieces)[axis].axis];
        const bool stays_whole = axis == step.axis || whole.is_unit();
        cut[axis] = {stays_whole ? whole.extent : model[axis].extent,
                     whole.stride * (*pieces)[axis].spacing};
      }
      use.layout = std::move(cut);
    }
  }
  return true;
}

class Lifter {
 public:
  Lifter(const Field& descriptor, const plugin::Import& file, Limits& limits)
      : descriptor_(descriptor),
        builder_(file.graph()),
        graph_(builder_),
        weights_(descriptor, file, limits, "weight_fallback.bin") {
    read_arena(descriptor["memory_layout"]["static"], true, allocations_);
    read_arena(descriptor["memory_layout"]["dynamic"], false, allocations_);
  }

  void lift() {
    read_steps();
    add_inputs();
    for (size_t index = 0; index < steps_.size(); ++index) {
      graph_.set_name(names_[index]);
      within(fmt::format("step {}", names_[index]), [&] { add_step(std::move(steps_[index])); });
    }
    for (const Field& output : descriptor_["outputs"].items()) {
      add_output(output.text());
    }
    weights_.require_all_used();
  }

 private:
  /// What an allocation holds now: a tensor, and where each of its axes lies in the allocation.
  struct Value {
    tenon_id id = TENON_OMITTED;
    Layout layout;
    bool is_weight = false;
  };

  const Allocation& allocation(const std::string& name) const {
    const auto found = allocations_.find(name);
    if (found == allocations_.end()) {
      invalid("memory_layout has no allocation '{}'", name);
    }
    return found->second;
  }

  void read_steps() {
    const Functions functions = find_functions(descriptor_["kernel_source"].text());
    for (const Field& entry : descriptor_["exec_infos"].items()) {
      const KernelCall call(entry, [this](const auto& name) { return allocation(name).size; });
      names_.push_back(fmt::format("{}_{}", without_digest(call.kernel()), steps_.size()));
      within(fmt::format("step {}", names_.back()), [&] {
        steps_.push_back(read_step(call, functions));
        check_uses(steps_.back().inputs);
        check_uses(steps_.back().outputs);
      });
    }
  }

  void check_uses(const std::vector<Use>& uses) const {
    for (const auto& [name, layout] : uses) {
      const Size reach = product(extents_of(permuted(layout, memory_order(layout))));
      if (const Size& size = allocation(name).size; reach != size) {
        invalid("it takes '{}' for {} elements, but that has {}", name, reach.text(), size.text());
      }
    }
  }

  /// An input's shape is the finest view that a step has of it, or of a result with its layout.
  void add_inputs() {
    const std::vector<Field> inputs = descriptor_["inputs"].items();
    std::vector<Layout> finest;
    finest.reserve(inputs.size());
    std::map<std::string, size_t> origins;
    for (const Field& input : inputs) {
      if (!origins.emplace(input.text(), finest.size()).second) {
        input.reject("a name that no other input has");
      }
      finest.push_back(row_major({allocation(input.text()).size}));
    }
    for (const Step& step : steps_) {
      for (const auto& [name, layout] : step.inputs) {
        const auto origin = origins.find(name);
        if (origin == origins.end()) {
          continue;
        }
        if (Layout view = without_broadcasts(layout); view.size() > finest[origin->second].size()) {
          finest[origin->second] = std::move(view);
        }
        if (step.takes_any_shape && layout == step.outputs[0].layout) {
          origins.emplace(step.outputs[0].name, origin->second);
        }
      }
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
      const Sizes dims = input_dims(finest[index]);
      values_[inputs[index].text()] = {graph_.input(inputs[index].text(), dims), row_major(dims)};
    }
  }

  /// What nothing has written is a weight. It gets the shape of its first use.
  const Value& value_of(const Use& use) {
    if (const auto found = values_.find(use.name); found != values_.end()) {
      return found->second;
    }
    const Allocation& place = allocation(use.name);
    if (!place.is_static) {
      invalid("'{}' is read before anything writes it", use.name);
    }
    Layout stored = permuted(use.layout, memory_order(use.layout));
    Ints dims(stored.size());
    std::transform(stored.begin(), stored.end(), dims.begin(),
                   [](const Axis& axis) { return axis.extent.constant().value(); });
    const tenon_id id = weights_.add_constant(use.name, place.offset.constant().value(), dims);
    return values_[use.name] = {id, std::move(stored), /*is_weight=*/true};
  }

  void follow_an_input(Step& step) const {
    for (const Use& input : step.inputs) {
      const auto value = values_.find(input.name);
      if (value != values_.end() && !value->second.is_weight &&
          adopt_axes(step, input.layout, value->second.layout)) {
        return;
      }
    }
  }

  void add_step(Step step) {
    if (step.takes_any_shape) {
      follow_an_input(step);
    }
    Ids inputs;
    inputs.reserve(step.inputs.size());
    for (const Use& use : step.inputs) {
      const Value& value = value_of(use);
      inputs.push_back(graph_.rearrange(value.id, value.layout, use.layout));
    }
    const Ids outputs = step.emit(graph_, step, inputs);
    for (size_t index = 0; index < outputs.size(); ++index) {
      values_[step.outputs[index].name] = {outputs[index], step.outputs[index].layout};
    }
  }

  void add_output(const std::string& name) {
    graph_.set_name(name);
    const Value& value = value_of({name, row_major({allocation(name).size})});
    builder_.add_output(name, graph_.transpose(value.id, memory_order(value.layout)));
  }

  const Field& descriptor_;
  plugin::GraphBuilder builder_;
  Emitter graph_;
  Weights weights_;
  std::map<std::string, Allocation> allocations_;
  std::vector<Step> steps_;
  std::vector<std::string> names_;  // of the steps
  std::map<std::string, Value> values_;
};

}  // namespace

void lift_fallback(const Field& descriptor, const plugin::Import& file, Limits& limits) {
  Lifter(descriptor, file, limits).lift();
}

}  // namespace tenon::webdnn
