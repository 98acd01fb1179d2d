// Nodes whose names have been resolved, and the way that they go to the host.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "tensors.hpp"

namespace tenon::onnx {

using Ids = std::vector<tenon_id>;

class Emitter;

/// Fills a subgraph. It is called late, so that an upgrade can move the body into another graph.
using BuildBody = std::function<void(Emitter&)>;
using Attribute =
    std::variant<int64_t, float, std::string, Ints, Floats, Strings, Elements, BuildBody>;
using Attributes = std::map<std::string, Attribute>;

struct Operation {
  /// Removes an attribute and returns it, if it is there.
  template <class T>
  std::optional<T> take(const std::string& attribute) {
    auto entry = attributes.extract(attribute);
    if (!entry) {
      return std::nullopt;
    }
    T* value = std::get_if<T>(&entry.mapped());
    if (value == nullptr) {
      invalid("attribute " + quoted(attribute) + " has the wrong type");
    }
    return std::move(*value);
  }

  /// Throws for one that is left out.
  tenon_id input(size_t index) const;
  bool has_input(size_t index) const {
    return index < inputs.size() && inputs[index] != TENON_OMITTED;
  }
  void set_input(size_t index, tenon_id id);

  std::string op;
  Ids inputs;
  Attributes attributes = {};
  Strings output_names = {""};
  std::string name = {};
  std::string domain = {};
};

/// Adds to one graph.
class Emitter {
 public:
  explicit Emitter(plugin::GraphBuilder graph)
      : graph_(graph), empty_constants_(std::make_shared<std::set<tenon_id>>()) {}

  const plugin::GraphBuilder& graph() const { return graph_; }

  /// An input of a subgraph, whose type follows from its node.
  tenon_id body_input(const std::string& name) const;
  tenon_id constant(const Elements& elements, const std::string& name = "") const;
  tenon_id integers(const Ints& values) const { return constant(list_of(values)); }
  bool is_empty_constant(tenon_id id) const { return empty_constants_->contains(id); }

  Ids emit(const Operation& operation) const;

 private:
  plugin::GraphBuilder graph_;
  /// Shared with the subgraphs, which may use the constants around them.
  std::shared_ptr<std::set<tenon_id>> empty_constants_;
};

}  // namespace tenon::onnx
