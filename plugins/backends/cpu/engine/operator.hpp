// The operator table. Each file under ops/ adds a family to it:
//
//   Kernel compile_relu(Compiler& compiler, Node node) {  // once for each model
//     return [node](Binder& binder) {                     // once for each set of shapes
//       const Tensor x = binder.dense(node.input(0));
//       const Tensor y = binder.output_over(node.output(), x);
//       binder.step("relu", x.size(), [=](const Frame& frame) { ... });  // on every run
//     };
//   }
//   const Family kRectifiers{{"Relu", claim_floats, compile_relu}};
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "tenon/plugin/backend.hpp"

namespace tenon::cpu {

using plugin::Node;
using plugin::OpenConstant;
using plugin::Operand;
using plugin::Refusal;

class Binder;
class Compiler;

/// A compiled node. It gives every output a place, and adds the steps that fill them. It is not
/// called when all its outputs are empty.
using Kernel = std::function<void(Binder&)>;

struct Operator {
  std::string_view name;
  Refusal (*claim)(Node node);
  Kernel (*compile)(Compiler& compiler, Node node);
};

/// Adds operators to the table when the plugin is loaded.
struct Family {
  Family(std::initializer_list<Operator> operators);
};

/// Null when the backend lacks the node's operator.
const Operator* find_operator(Node node);

/// Takes a node whose inputs and outputs are all float32.
Refusal claim_floats(Node node);
/// Takes a node whose elements all fill whole bytes.
Refusal claim_whole_bytes(Node node);
/// Takes a node if this operand of it has one of the types.
Refusal claim_type(Operand operand, std::initializer_list<DType> dtypes);

/// Calls `visit` on each input and output that is present.
template <class Visit>
void for_each_operand(Node node, const Visit& visit) {
  for (size_t index = 0; index < node.input_count() + node.output_count(); ++index) {
    const bool is_input = index < node.input_count();
    if (const Operand operand =
            is_input ? node.input(index) : node.output(index - node.input_count())) {
      visit(operand);
    }
  }
}

}  // namespace tenon::cpu
