// Adds inputs and nodes to the graph, with the shape arithmetic that placeholders call for.
#pragma once

#include <variant>

#include "layout.hpp"
#include "webdnn.hpp"

namespace tenon::webdnn {

using Ids = std::vector<tenon_id>;
using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;

struct Attribute {
  const char* name;
  /// In the order of tenon_attribute_type.
  std::variant<int64_t, float, const char*, Ints, Floats> value;
};

using Attributes = std::vector<Attribute>;

class Emitter {
 public:
  explicit Emitter(plugin::GraphBuilder graph) : graph_(graph) {}

  /// Of the nodes that follow.
  void set_name(std::string name) { name_ = std::move(name); }

  tenon_id input(const std::string& name, const Sizes& dims);
  tenon_id scalar(float value) const;
  tenon_id integers(const Ints& values) const;
  /// As `integers`, but worked out from the inputs' shapes where need be.
  tenon_id sizes(const Sizes& values);

  tenon_id node(const char* op, const Ids& inputs, const Attributes& attributes = {}) const {
    return node(op, inputs, attributes, 1).front();
  }
  Ids node(const char* op, const Ids& inputs, const Attributes& attributes, size_t output_count,
           const char* domain = "") const;

  // These add no node where nothing would change.
  tenon_id reshape(tenon_id id, const Sizes& from, const Sizes& to);
  tenon_id transpose(tenon_id id, const Order& order) const;
  /// From one view of an allocation to another.
  tenon_id rearrange(tenon_id id, const Layout& from, const Layout& to);

 private:
  struct InputAxis {
    tenon_id input;
    int64_t axis;
  };

  /// Each gives a vector of one integer.
  tenon_id size(const Size& value);
  tenon_id compute(const Size& value);

  plugin::GraphBuilder graph_;
  std::string name_;
  // Both by the text of a size.
  std::map<std::string, InputAxis> input_axes_;
  std::map<std::string, tenon_id> computed_;
};

}  // namespace tenon::webdnn
