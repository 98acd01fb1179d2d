// Builds a model in code: graph.h with ownership and exceptions.
//
//   tenon::Builder builder(runtime);
//   const tenon_id x = builder.input("x", tenon::DType::kFloat32, {"batch", 4});
//   const tenon_id y = builder.add("LeakyRelu", {x}, {{"alpha", 0.1F}});
//   builder.set_outputs({{"y", y}});
//   tenon::Model model = builder.build();
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tenon/graph.h"
#include "tenon/tenon.hpp"

namespace tenon {
inline namespace api {

/// One of an input's sizes: a number, or the name of a placeholder.
struct Size {
  Size(std::integral auto number) : value(static_cast<int64_t>(number)) {}
  Size(const char* name) : placeholder(name) {}

  int64_t value = TENON_UNKNOWN;
  std::string placeholder;
};

/// A named setting of a node.
class Attribute {
 public:
  Attribute(std::string name, std::integral auto value)
      : name_(std::move(name)), integers_{static_cast<int64_t>(value)} {}
  Attribute(std::string name, std::floating_point auto value)
      : name_(std::move(name)), type_(TENON_ATTRIBUTE_FLOAT), reals_{static_cast<float>(value)} {}
  Attribute(std::string name, std::string value)
      : name_(std::move(name)), type_(TENON_ATTRIBUTE_STRING), texts_{std::move(value)} {}
  Attribute(std::string name, std::vector<int64_t> values)
      : name_(std::move(name)), type_(TENON_ATTRIBUTE_INTS), integers_(std::move(values)) {}
  Attribute(std::string name, std::vector<float> values)
      : name_(std::move(name)), type_(TENON_ATTRIBUTE_FLOATS), reals_(std::move(values)) {}
  Attribute(std::string name, std::vector<std::string> values)
      : name_(std::move(name)), type_(TENON_ATTRIBUTE_STRINGS), texts_(std::move(values)) {}
  /// The tensor is not copied until the node is added.
  Attribute(std::string name, const TensorView& tensor)
      : name_(std::move(name)), type_(TENON_ATTRIBUTE_TENSOR), tensor_(tensor) {}

 private:
  friend class Builder;

  /// The result points into this object and into `texts`.
  tenon_attribute raw(std::vector<const char*>& texts) const {
    const auto with = [this](const void* data, size_t count) {
      return tenon_attribute{sizeof(tenon_attribute), type_, name_.c_str(), data, count};
    };
    switch (type_) {
      case TENON_ATTRIBUTE_INT:
      case TENON_ATTRIBUTE_INTS:
        return with(integers_.data(), integers_.size());
      case TENON_ATTRIBUTE_FLOAT:
      case TENON_ATTRIBUTE_FLOATS:
        return with(reals_.data(), reals_.size());
      case TENON_ATTRIBUTE_TENSOR:
        return with(&tensor_.raw(), 1);
      default:
        for (const std::string& text : texts_) {
          texts.push_back(text.c_str());
        }
        return with(texts.data(), texts.size());
    }
  }

  std::string name_;
  tenon_attribute_type type_ = TENON_ATTRIBUTE_INT;
  std::vector<int64_t> integers_;
  std::vector<float> reals_;
  std::vector<std::string> texts_;
  TensorView tensor_;
};

class Builder {
 public:
  explicit Builder(Runtime runtime)
      : runtime_(std::move(runtime)),
        handle_(handles::call<tenon_builder*>(tenon_builder_create, runtime_.raw())) {}

  tenon_id input(const std::string& name, DType dtype, const std::vector<Size>& sizes) {
    std::vector<int64_t> dims;
    std::vector<const char*> names;
    for (const Size& size : sizes) {
      dims.push_back(size.value);
      names.push_back(size.placeholder.empty() ? nullptr : size.placeholder.c_str());
    }
    const tenon_port port{.size = sizeof(tenon_port),
                          .kind = TENON_KIND_TENSOR,
                          .optional = 0,
                          .dtype = static_cast<tenon_dtype>(dtype),
                          .name = name.c_str(),
                          .rank = static_cast<int32_t>(dims.size()),
                          .dims = dims.data(),
                          .dim_names = names.data()};
    return handles::call<tenon_id>(tenon_builder_add_input, raw(), &port);
  }

  /// Copies the elements.
  tenon_id constant(const TensorView& elements, const std::string& name = {}) {
    return handles::call<tenon_id>(tenon_builder_add_constant, raw(), name.c_str(),
                                   &elements.raw());
  }

  /// `op` is "Conv", or "domain::Name" for a plugin's. TENON_OMITTED leaves an input out.
  tenon_id add(const std::string& op, const std::vector<tenon_id>& inputs,
               const std::vector<Attribute>& attributes = {}, const std::string& name = {}) {
    return add_many(1, op, inputs, attributes, name).front();
  }
  std::vector<tenon_id> add_many(size_t output_count, const std::string& op,
                                 const std::vector<tenon_id>& inputs,
                                 const std::vector<Attribute>& attributes = {},
                                 const std::string& name = {}) {
    std::vector<std::vector<const char*>> texts(attributes.size());
    std::vector<tenon_attribute> records(attributes.size());
    std::vector<const tenon_attribute*> pointers(attributes.size());
    for (size_t index = 0; index < attributes.size(); ++index) {
      records[index] = attributes[index].raw(texts[index]);
      pointers[index] = &records[index];
    }
    const tenon_node_spec node{.size = sizeof(tenon_node_spec),
                               .name = name.c_str(),
                               .domain = nullptr,
                               .op = op.c_str(),
                               .input_count = inputs.size(),
                               .inputs = inputs.data(),
                               .output_count = output_count,
                               .output_names = nullptr,
                               .attribute_count = pointers.size(),
                               .attributes = pointers.data()};
    std::vector<tenon_id> outputs(output_count);
    handles::check(tenon_builder_add_node(raw(), &node, outputs.data()));
    return outputs;
  }

  /// A value's name, type and shape.
  Port describe(tenon_id id) const {
    return handles::port_from(*handles::call<const tenon_port*>(tenon_builder_describe, raw(), id));
  }

  /// Replaces the outputs. The calls below see only the nodes and inputs that these depend on.
  void set_outputs(const std::vector<std::pair<std::string, tenon_id>>& outputs) {
    std::vector<const char*> names;
    std::vector<tenon_id> ids;
    for (const auto& [name, id] : outputs) {
      names.push_back(name.c_str());
      ids.push_back(id);
    }
    handles::check(tenon_builder_set_outputs(raw(), ids.size(), names.data(), ids.data()));
  }
  /// Empty when the backend takes every node as it stands, whole or decomposed.
  std::optional<std::string> why_declined(const std::string& backend) const {
    try {
      handles::check(tenon_builder_check_backend(raw(), backend.c_str()));
    } catch (const Error& error) {
      if (error.code() != TENON_ERROR_UNSUPPORTED) {
        throw;
      }
      return error.what();
    }
    return std::nullopt;
  }
  /// `options` are those of Runtime::load. The builder can go on being used.
  Model build(const Options& options = {}) const {
    return runtime_.adopt(handles::call<tenon_model*>(tenon_builder_build, raw(), options.raw()));
  }
  /// Writes the graph as a package in the folder `path`.
  void save(const std::string& path, const std::string& encoding = "raw") const {
    handles::check(tenon_builder_save(raw(), nullptr, "package", encoding.c_str(), path.c_str()));
  }

  tenon_builder* raw() const { return handle_.get(); }

 private:
  Runtime runtime_;
  handles::Unique<tenon_builder, tenon_builder_destroy> handle_;
};

}  // namespace api
}  // namespace tenon
