// A new operator, in a domain of its own.
//
//   struct Scale {
//     static constexpr const char* kDomain = "com.example";
//     static constexpr const char* kName = "Scale";
//     static Signature signature() { return {.attributes = {{"factor", 1.0F}}}; }
//     static void run(const Call& call);
//     // Optional; without them the outputs are like the first input.
//     static std::vector<DType> output_types(Node node);
//     static std::vector<Dims> output_shapes(Node node);
//   };
//
// The two rules throw Error(TENON_ERROR_INVALID_MODEL, ...) for a node that makes no sense. At load
// a size may be a negative id: pass it on as it is, or answer TENON_UNKNOWN for what depends on it.
// An operator that only a backend can compute names it in place of `run`:
//     static constexpr const char* kBackend = "my_npu";
#pragma once

#include <concepts>
#include <deque>
#include <variant>
#include <vector>

#include "tenon/plugin/call.hpp"

namespace tenon::plugin {

using Dims = std::vector<int64_t>;

struct AttributeSpec {
  const char* name;
  /// Its default; or, if it is required, any value of its type.
  std::variant<int64_t, float, const char*, std::vector<int64_t>, std::vector<float>> value;
  bool required = false;
};

struct Signature {
  size_t inputs = 1;
  size_t optional_inputs = 0;
  size_t outputs = 1;
  std::vector<AttributeSpec> attributes = {};
  /// The inputs whose elements `output_shapes` reads, through OpenConstant.
  std::vector<size_t> shape_operands = {};
};

template <class T>
concept Operator =
    requires {
      { T::kDomain } -> std::convertible_to<const char*>;
      { T::kName } -> std::convertible_to<const char*>;
      { T::signature() } -> std::same_as<Signature>;
    } &&
    (
        requires(const Call& call) { T::run(call); } || requires { T::kBackend; });

namespace detail {

template <Operator T>
class OperatorTable {
 public:
  OperatorTable() : signature_(T::signature()) {
    for (const AttributeSpec& spec : signature_.attributes) {
      add_attribute(spec);
    }
    table_ = {
        .size = sizeof(tenon_operator),
        .shape_operands = 0,
        .domain = T::kDomain,
        .name = T::kName,
        .min_inputs = signature_.inputs,
        .max_inputs = signature_.inputs + signature_.optional_inputs,
        .output_count = signature_.outputs,
        .attribute_count = spec_pointers_.size(),
        .attributes = spec_pointers_.data(),
        .infer_types = nullptr,
        .infer_shapes = nullptr,
        .run = nullptr,
        .backend = nullptr,
    };
    if constexpr (requires(const Call& call) { T::run(call); }) {
      table_.run = run;
    } else {
      table_.backend = T::kBackend;
    }
    for (const size_t input : signature_.shape_operands) {
      table_.shape_operands |= 1U << input;
    }
    if constexpr (requires { &T::output_types; }) {
      table_.infer_types = infer_types;
    }
    if constexpr (requires { &T::output_shapes; }) {
      table_.infer_shapes = infer_shapes;
    }
  }

  const tenon_operator* get() const { return &table_; }

 private:
  void add_attribute(const AttributeSpec& spec) {
    // The variant lists its types in the order of their numbers.
    const auto type = static_cast<tenon_attribute_type>(spec.value.index());
    tenon_attribute attribute{sizeof(tenon_attribute), type, spec.name, nullptr, 1};
    std::visit(
        [&attribute](const auto& value) {
          if constexpr (requires { value.data(); }) {
            attribute.data = value.data();
            attribute.count = value.size();
          } else {
            attribute.data = &value;
          }
        },
        spec.value);
    specs_.push_back(
        {sizeof(tenon_attribute_spec), spec.required ? 1 : 0, &defaults_.emplace_back(attribute)});
    spec_pointers_.push_back(&specs_.back());
  }

  template <class Answers>
  static Answers one_per_output(const tenon_node* node, Answers answers) {
    if (answers.size() != node->output_count) {
      throw Error(TENON_ERROR_INTERNAL, "a rule must answer once for each output");
    }
    return answers;
  }

  static tenon_error* TENON_CALL infer_types(const tenon_node* node, tenon_dtype* outputs) {
    return guarded([&] {
      for (const DType dtype : one_per_output(node, T::output_types(node))) {
        *outputs++ = static_cast<tenon_dtype>(dtype);
      }
    });
  }

  static tenon_error* TENON_CALL infer_shapes(const tenon_node* node, tenon_inference* inference) {
    return guarded([&] {
      size_t output = 0;
      for (const Dims& dims : one_per_output(node, T::output_shapes(node))) {
        const auto rank = static_cast<int32_t>(dims.size());
        check(host->inference_set_shape(inference, output++, rank, dims.data()));
      }
    });
  }

  static tenon_error* TENON_CALL run(const tenon_node* node, const tenon_tensor* inputs,
                                     const tenon_tensor* outputs) {
    return guarded([&] { T::run(Call(node, inputs, outputs)); });
  }

  Signature signature_;
  std::deque<tenon_attribute> defaults_;
  std::deque<tenon_attribute_spec> specs_;
  std::vector<const tenon_attribute_spec*> spec_pointers_;
  tenon_operator table_{};
};

}  // namespace detail
}  // namespace tenon::plugin
