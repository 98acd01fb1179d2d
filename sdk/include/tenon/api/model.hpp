// A model, and its ports. Include tenon/tenon.hpp.
#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tenon/api/handles.hpp"

namespace tenon {
inline namespace api {

/// A model's input or output, as it is known before a run.
struct Port {
  std::string name;
  tenon_kind kind = TENON_KIND_TENSOR;
  bool optional = false;  ///< It may hold nothing.
  DType dtype = DType::kUndefined;
  bool has_rank = false;
  std::vector<int64_t> dims;           ///< Each a size or TENON_UNKNOWN.
  std::vector<std::string> dim_names;  ///< For each unknown size, a placeholder or an expression.
};

namespace handles {

inline Port port_from(const tenon_port& raw) {
  Port port;
  port.name = raw.name;
  port.kind = raw.kind;
  port.optional = raw.optional != 0;
  port.dtype = static_cast<DType>(raw.dtype);
  port.has_rank = raw.rank >= 0;
  for (int32_t axis = 0; axis < raw.rank; ++axis) {
    const bool named = raw.dim_names != nullptr && raw.dim_names[axis] != nullptr;
    port.dims.push_back(raw.dims[axis]);
    port.dim_names.emplace_back(named ? raw.dim_names[axis] : "");
  }
  return port;
}

}  // namespace handles

/// An input or output, by index or by name. It is meant for parameters: it does not copy a name.
class PortKey {
 public:
  PortKey(std::integral auto index) : key_(static_cast<size_t>(index)) {}
  PortKey(const char* name) : key_(name) {}
  PortKey(const std::string& name) : key_(name.c_str()) {}

 private:
  friend class Model;

  size_t index_in(const tenon_model* model, decltype(&tenon_model_find_input) find) const {
    if (const size_t* index = std::get_if<size_t>(&key_)) {
      return *index;
    }
    return handles::call<size_t>(find, model, std::get<const char*>(key_));
  }

  std::variant<size_t, const char*> key_;
};

/// A compiled, immutable model. Runtime::load makes one.
class Model {
 public:
  const std::vector<Port>& inputs() const { return state_->inputs; }
  const std::vector<Port>& outputs() const { return state_->outputs; }
  /// The error for an unknown name lists the right ones.
  size_t input_index(PortKey key) const { return key.index_in(raw(), tenon_model_find_input); }
  size_t output_index(PortKey key) const { return key.index_in(raw(), tenon_model_find_output); }

  /// What the model's file says of itself.
  std::map<std::string, std::string> metadata() const {
    std::map<std::string, std::string> entries;
    for (size_t index = 0; index < tenon_model_metadata_count(raw()); ++index) {
      entries.emplace(tenon_model_metadata_key(raw(), index),
                      tenon_model_metadata_value(raw(), index));
    }
    return entries;
  }
  /// Where each node runs, and why. The strings live as long as the model.
  std::vector<tenon_placement> placement() const {
    return handles::records(raw(), tenon_model_node_count(raw()), tenon_model_node);
  }
  /// JSON: the plan's stages, steps, nodes, transfers and memory layout.
  std::string describe() const { return handles::call<const char*>(tenon_model_describe, raw()); }

  const tenon_model* raw() const { return state_->handle.get(); }

 private:
  friend class Runtime;
  friend class Session;

  using Handle = handles::Unique<tenon_model, tenon_model_destroy>;

  struct State {
    Handle handle;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
  };

  explicit Model(Handle handle) {
    State state{std::move(handle), {}, {}};
    const tenon_model* model = state.handle.get();
    for (size_t index = 0; index < tenon_model_input_count(model); ++index) {
      state.inputs.push_back(handles::port_from(*tenon_model_input(model, index)));
    }
    for (size_t index = 0; index < tenon_model_output_count(model); ++index) {
      state.outputs.push_back(handles::port_from(*tenon_model_output(model, index)));
    }
    state_ = std::make_shared<const State>(std::move(state));
  }

  const handles::SharedLog& log() const { return state_->handle.get_deleter().log; }

  std::shared_ptr<const State> state_;
};

}  // namespace api
}  // namespace tenon
