// The table of kernels, with those that multiply, normalise rows, or only move elements.
#include <algorithm>

#include "step.hpp"

namespace tenon::webdnn {
namespace {

Layout joined(Layout first, const Layout& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The axes of a product. Those of its result are rows and then columns.
struct Contraction {
  Layout a_rows;
  Layout a_terms;
  Layout b_terms;
  Layout b_columns;
  Layout result;
};

Step product_step(const KernelCall& call, const Contraction& axes) {
  Step step = call.step({joined(axes.a_rows, axes.a_terms), joined(axes.b_terms, axes.b_columns)},
                        {axes.result});
  const Size rows = product(extents_of(axes.a_rows));
  const Size terms = product(extents_of(axes.a_terms));
  const Size columns = product(extents_of(axes.b_columns));
  step.emit = [=](Emitter& graph, const Step& self, const Ids& inputs) {
    const tenon_id a = graph.reshape(inputs[0], extents_of(self.inputs[0].layout), {rows, terms});
    const tenon_id b =
        graph.reshape(inputs[1], extents_of(self.inputs[1].layout), {terms, columns});
    return Ids{graph.reshape(graph.node("MatMul", {a, b}), {rows, columns},
                             extents_of(self.outputs[0].layout))};
  };
  return step;
}

Step read_linear(const KernelCall& call) {
  return product_step(call, {.a_rows = {{call.extent("m"), call.stride("x_m_stride")}},
                             .a_terms = {{call.extent("k"), call.stride("x_k_stride")}},
                             .b_terms = {{call.extent("k"), call.stride("w_k_stride")}},
                             .b_columns = {{call.extent("n"), call.stride("w_n_stride")}},
                             .result = row_major({call.extent("m"), call.extent("n")})});
}

Layout reduced_axes(const KernelCall& call, char operand) {
  const auto option = [&](const char* start, const char* end) {
    return call.options()[fmt::format("{}_{}_reduced_axes{}", start, operand, end)];
  };
  const Sizes extents = read_sizes(option("shape", ""), 1);
  if (product(extents) != call.extent("reduction_size")) {
    option("shape", "").reject("a shape with reduction_size elements");
  }
  if (layout_of(extents, read_sizes(option("stride", ""), 0, extents.size())) !=
      row_major(extents)) {
    option("stride", "").reject("row-major");
  }
  return layout_of(extents, read_sizes(option("stride", "_whole"), 0, extents.size()));
}

Step read_tensordot(const KernelCall& call) {
  const Sizes extents = read_sizes(call.options()["shape_C"], 1);
  const auto seen_by = [&](const char* strides) {
    return layout_of(extents, read_sizes(call.options()[strides], 0, extents.size()));
  };
  const Layout a = seen_by("stride_A_for_C_axes");
  const Layout b = seen_by("stride_B_for_C_axes");
  const Layout c = seen_by("stride_C");
  Contraction axes{.a_terms = reduced_axes(call, 'A'), .b_terms = reduced_axes(call, 'B')};
  Layout c_columns;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    const bool is_row = a[axis].stride != 0;
    if (is_row == (b[axis].stride != 0)) {
      invalid("axis {} of the result must come from just one operand", axis);
    }
    (is_row ? axes.a_rows : axes.b_columns).push_back(is_row ? a[axis] : b[axis]);
    (is_row ? axes.result : c_columns).push_back(c[axis]);
  }
  axes.result = joined(axes.result, c_columns);
  return product_step(call, axes);
}

Step row_step(const KernelCall& call) {
  const Layout rows = row_major({call.extent("N"), call.extent("C")});
  Step step = call.step({rows}, {rows});
  step.takes_any_shape = true;
  step.axis = 1;
  return step;
}

Step read_softmax(const KernelCall& call) {
  Step step = row_step(call);
  step.emit = [](Emitter& graph, const Step& self, const Ids& inputs) {
    return Ids{graph.node("Softmax", inputs, {{"axis", *self.axis}})};
  };
  return step;
}

Step read_normalize(const KernelCall& call) {
  const float epsilon = call.options()["eps"].real();
  Step step = row_step(call);
  step.emit = [epsilon](Emitter& graph, const Step& self, const Ids& inputs) {
    const tenon_id norm = graph.node("ReduceL2", {inputs[0], graph.integers({*self.axis})});
    return Ids{graph.node("Div", {inputs[0], graph.node("Add", {norm, graph.scalar(epsilon)})})};
  };
  return step;
}

Step read_copy(const KernelCall& call) {
  const Layout flat = row_major({call.extent("length")});
  Step step = call.step({flat}, {flat});
  step.takes_any_shape = true;
  step.emit = [](Emitter&, const Step&, const Ids& inputs) { return inputs; };
  return step;
}

/// A tensor that is cut along one axis. All the layouts list their axes in the same order.
struct Division {
  Layout whole;
  int64_t axis = 0;
  std::vector<Layout> parts = {};
};

/// The axis is the one along which a part must grow to fill the whole. If the part is one element
/// thick there, the next axis inwards would pass for it; so those of one element are tried first.
Division division_around(const Layout& part, const Size& whole_size) {
  Order axes = all_axes(part);
  std::stable_partition(axes.begin(), axes.end(),
                        [&](int64_t axis) { return part[axis].is_unit(); });
  for (const int64_t axis : axes) {
    Layout whole = part;
    whole[axis].extent = 1;
    if (const auto extent = exact_quotient(whole_size, product(extents_of(whole)))) {
      whole[axis].extent = *extent;
      if (find_memory_order(whole)) {
        return {whole, axis};
      }
    }
  }
  invalid("its parts are not slices of the whole along one axis");
}

/// `placed` is a part as it lies in the whole. The result is the part's own layout.
Layout own_layout(const Layout& placed, const Division& division) {
  const Axis& along = division.whole[division.axis];
  for (const Axis& candidate : placed) {
    Layout wanted = division.whole;
    wanted[division.axis] = {candidate.extent, along.stride};
    if (const std::optional<Order> order = find_permutation(placed, wanted)) {
      return permuted(row_major(extents_of(placed)), *order);
    }
  }
  invalid("its parts differ on more than one axis");
}

Division read_division(const KernelCall& call, const std::string& part, const char* whole_list) {
  const std::vector<Field> shapes = call.options()[part + "_shapes"].items();
  const std::vector<Field> strides = call.options()[part + "_strides"].items();
  const std::vector<Field> offsets = call.options()[part + "_offsets"].items();
  const std::vector<std::string> wholes = call.names(whole_list);
  if (shapes.empty() || strides.size() != shapes.size() || offsets.size() != shapes.size() ||
      wholes.size() != 1) {
    invalid("it needs one whole, and parts that each have a shape, strides and an offset");
  }
  const auto placed = [&](size_t index) {
    const Sizes extents = read_sizes(shapes[index], 1);
    return layout_of(extents, read_sizes(strides[index], 0, extents.size()));
  };
  Division division = division_around(placed(0), call.size_of(wholes.front()));
  const Axis along = division.whole[division.axis];
  Size covered = 0;
  for (size_t index = 0; index < shapes.size(); ++index) {
    if (read_size(offsets[index], 0) != covered * along.stride) {
      offsets[index].reject("where the part before it ends");
    }
    division.parts.push_back(own_layout(placed(index), division));
    covered = covered + division.parts.back()[division.axis].extent;
  }
  if (covered != along.extent) {
    invalid("its parts cover {} of an axis of {}", covered.text(), along.extent.text());
  }
  return division;
}

Ids emit_concat(Emitter& graph, const Step& step, const Ids& inputs) {
  return {graph.node("Concat", inputs, {{"axis", *step.axis}})};
}

Ids emit_split(Emitter& graph, const Step& step, const Ids& inputs) {
  Sizes lengths(step.outputs.size());
  std::transform(step.outputs.begin(), step.outputs.end(), lengths.begin(),
                 [&](const Use& part) { return part.layout[*step.axis].extent; });
  return graph.node("Split", {inputs[0], graph.sizes(lengths)}, {{"axis", *step.axis}},
                    lengths.size());
}

/// The converter gives its split this name too.
Step read_concat(const KernelCall& call) {
  const bool splits = call.options().has("y_shapes");
  const auto [whole, axis, parts] =
      splits ? read_division(call, "y", "inputs") : read_division(call, "x", "outputs");
  Step step = splits ? call.step({whole}, parts) : call.step(parts, {whole});
  step.emit = splits ? emit_split : emit_concat;
  step.takes_any_shape = true;
  step.axis = axis;
  return step;
}

constexpr std::pair<std::string_view, Step (*)(const KernelCall&)> kKernels[] = {
    {"average_pooling_2d", read_average_pooling},
    {"concat", read_concat},
    {"convolution_2d", read_convolution},
    {"linear", read_linear},
    {"local_response_normalization", read_response_normalization},
    {"max_pooling_2d", read_max_pooling},
    {"normalize", read_normalize},
    {"reinterpret_axis", read_copy},
    {"reshape", read_copy},
    {"softmax", read_softmax},
    {"tensordot", read_tensordot},
};

}  // namespace

std::vector<std::string> KernelCall::names(const char* list) const {
  const std::vector<Field> items = entry_[list].items();
  std::vector<std::string> texts(items.size());
  std::transform(items.begin(), items.end(), texts.begin(), std::mem_fn(&Field::text));
  return texts;
}

Step KernelCall::step(const std::vector<Layout>& inputs, const std::vector<Layout>& outputs) const {
  const auto uses = [this](const char* list, const std::vector<Layout>& layouts) {
    std::vector<std::string> allocations = names(list);
    if (allocations.size() != layouts.size()) {
      entry_[list].reject(fmt::format("a list of {}", layouts.size()));
    }
    std::vector<Use> result(layouts.size());
    for (size_t index = 0; index < result.size(); ++index) {
      result[index] = {std::move(allocations[index]), layouts[index]};
    }
    return result;
  };
  return {uses("inputs", inputs), uses("outputs", outputs)};
}

Step read_step(const KernelCall& call, const Functions& functions) {
  for (const auto& [name, read] : kKernels) {
    if (name == call.kernel()) {
      return read(call);
    }
  }
  if (std::optional<Step> step = read_elementwise(call, functions)) {
    return std::move(*step);
  }
  throw Error(TENON_ERROR_UNSUPPORTED,
              "the kernel is not one of WebDNN 1.2's own, and Tenon runs no JavaScript");
}

}  // namespace tenon::webdnn
