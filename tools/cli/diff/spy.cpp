#include "tools/cli/diff/spy.hpp"

#include <algorithm>

#include "tenon/plugin.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// A backend's constructor has no argument through which to get it.
RegionRunner spy_runner;

struct SpiedRegion {
  plugin::Partition partition;
  Region region;
  size_t visits = 0;
};

class SpyBinding : public plugin::Binding {
 public:
  SpyBinding(SpiedRegion& spied, const plugin::Shapes& shapes) : spied_(spied) {
    for (const plugin::Node node : spied.partition.nodes()) {
      for (size_t index = 0; index < node.input_count(); ++index) {
        const plugin::Operand input = node.input(index);
        if (input && node.is_shape_operand(index)) {
          shape_operands_.emplace(name_of(input), Array::copy_of(shapes[input]));
        }
      }
    }
  }

  tenon_fence run(const plugin::Run& run) override {
    const plugin::Partition& partition = spied_.partition;
    Tensors tensors = shape_operands_;
    for (size_t index = 0; index < partition.inputs().size(); ++index) {
      tensors.emplace(name_of(partition.inputs()[index]), Array::copy_of(run.input(index)));
    }
    spy_runner(spied_.region, spied_.visits++, tensors);
    for (size_t index = 0; index < partition.outputs().size(); ++index) {
      const Array& result = tensors.at(name_of(partition.outputs()[index]));
      const TensorView output = partition.nodes().front().is_data_dependent()
                                    ? run.allocate_output(index, result.dims())
                                    : run.output(index);
      std::copy_n(result.bytes().data(), output.bytes(), static_cast<std::byte*>(output.data()));
    }
    return 0;
  }

 private:
  const std::string& name_of(plugin::Operand operand) const {
    return spied_.region.names()[operand.index()];
  }

  SpiedRegion& spied_;
  Tensors shape_operands_;
};

class SpyProgram : public plugin::Program {
 public:
  explicit SpyProgram(const plugin::Partition& partition) : spied_{partition, Region(partition)} {}

  std::unique_ptr<plugin::Binding> bind(const plugin::Shapes& shapes,
                                        plugin::Stream* /*stream*/) const override {
    return std::make_unique<SpyBinding>(spied_, shapes);
  }

 private:
  /// The command has only one session.
  mutable SpiedRegion spied_;
};

class SpyBackend : public plugin::Backend {
 public:
  static constexpr const char* kName = kSpyBackend;

  SpyBackend(plugin::Context /*context*/, const plugin::Settings& /*settings*/) {}

  std::vector<plugin::Device> devices() const override { return {{"host"}}; }

  plugin::Refusal claim(plugin::Node node) const override {
    if (node.has("tenon.kernel.spec") || node.has("needed_backend")) {
      return "it has no reference kernel";
    }
    const bool is_random = node.op().starts_with("Random") || node.is("Bernoulli") ||
                           node.is("Multinomial") || node.is("Dropout");
    return is_random ? "random results cannot be compared" : plugin::Refusal();
  }

  std::unique_ptr<plugin::Program> compile(const plugin::Partition& partition) override {
    return std::make_unique<SpyProgram>(partition);
  }
};

const tenon_plugin* TENON_CALL enter_spy(const tenon_host* host) {
  return plugin::describe<SpyBackend>(host, tenon_version());
}

}  // namespace

Region::Region(const plugin::Partition& partition) {
  // Rewrites may leave names empty or repeated.
  std::set<std::string> taken{""};
  for (const plugin::Operand operand : partition.operands()) {
    std::string name(operand.name());
    while (!taken.insert(name).second) {
      name += fmt::format("#{}", operand.index());
    }
    names_.push_back(name);
    declared_dims_[name].assign(operand.dims().begin(), operand.dims().end());
    if (operand.is_constant()) {
      constants_.emplace(name, Array::copy_of(plugin::OpenConstant(operand)));
    }
  }
  for (const plugin::Node node : partition.nodes()) {
    const tenon_node& raw = *node.raw();
    TestNode& copy = nodes_.emplace_back(TestNode{raw.name, raw.domain, raw.op});
    for (size_t index = 0; index < node.input_count(); ++index) {
      copy.inputs.push_back(node.input(index) ? names_[node.input(index).index()] : "");
      if (node.is_shape_operand(index)) {
        shape_operands_.insert(copy.inputs.back());
      }
    }
    for (size_t index = 0; index < node.output_count(); ++index) {
      copy.outputs.push_back(names_[node.output(index).index()]);
    }
    for (const tenon_attribute* attribute : std::span(raw.attributes, raw.attribute_count)) {
      copy.attributes.push_back(TestAttribute::from(*attribute));
    }
  }
  for (const plugin::Operand output : partition.outputs()) {
    outputs_.push_back(names_[output.index()]);
  }
}

TestPort Region::port_for(const std::string& name, const Array& tensor, bool symbolic) const {
  TestPort port{name, tensor.dtype(), tensor.dims()};
  for (const int64_t size : symbolic ? declared_dims_.at(name) : Dims()) {
    port.placeholders.push_back(size < 0 ? fmt::format("size{}", -size) : "");
  }
  return port;
}

TestGraph Region::extract(std::span<const size_t> indices, const Tensors& known) const {
  std::set<std::string> read_inside;
  std::set<std::string> read_outside(outputs_.begin(), outputs_.end());
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const bool is_inside = std::binary_search(indices.begin(), indices.end(), index);
    (is_inside ? read_inside : read_outside)
        .insert(nodes_[index].inputs.begin(), nodes_[index].inputs.end());
  }

  TestGraph graph;
  std::vector<std::string> fed;
  std::set<std::string> defined{""};
  // Sizes stay as unknown as they were, unless a shape that was computed has to become a constant.
  bool symbolic = true;
  for (const size_t index : indices) {
    const TestNode& node = graph.nodes.emplace_back(nodes_[index]);
    for (const std::string& input : node.inputs) {
      if (!defined.insert(input).second) {
        continue;
      }
      if (constants_.contains(input)) {
        graph.constants.push_back({input, constants_.at(input)});
      } else if (shape_operands_.contains(input)) {
        graph.constants.push_back({input, known.at(input)});
        symbolic = false;
      } else {
        fed.push_back(input);
      }
    }
    for (const std::string& output : node.outputs) {
      defined.insert(output);
      if (read_outside.contains(output) || !read_inside.contains(output)) {
        graph.outputs.push_back({output});
      }
    }
  }
  for (const std::string& input : fed) {
    graph.inputs.push_back(port_for(input, known.at(input), symbolic));
  }
  return graph;
}

void add_spy(Options& options, RegionRunner runner) {
  spy_runner = std::move(runner);
  options.add_plugin(enter_spy);
}

}  // namespace tenon::cli
