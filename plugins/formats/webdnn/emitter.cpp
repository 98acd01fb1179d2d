#include "emitter.hpp"

#include <algorithm>

namespace tenon::webdnn {
namespace {

/// With TENON_UNKNOWN for those that depend on placeholders.
Ints known_values(const Sizes& sizes) {
  Ints values(sizes.size());
  std::transform(sizes.begin(), sizes.end(), values.begin(),
                 [](const Size& size) { return size.constant().value_or(TENON_UNKNOWN); });
  return values;
}

tenon_attribute in_abi_form(const Attribute& attribute) {
  const auto type = static_cast<tenon_attribute_type>(attribute.value.index());
  const auto point_at = [&]<class T>(const T& value) -> tenon_attribute {
    if constexpr (std::is_class_v<T>) {
      return {sizeof(tenon_attribute), type, attribute.name, value.data(), value.size()};
    } else {
      return {sizeof(tenon_attribute), type, attribute.name, &value, 1};
    }
  };
  return std::visit(point_at, attribute.value);
}

}  // namespace

tenon_id Emitter::input(const std::string& name, const Sizes& dims) {
  const Ints values = known_values(dims);
  std::vector<std::string> labels(dims.size());
  std::vector<const char*> dim_names(dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    labels[axis] = dims[axis].text();
    dim_names[axis] = dims[axis].constant() ? nullptr : labels[axis].c_str();
  }
  const tenon_id id = graph_.add_input({
      .size = sizeof(tenon_port),
      .kind = TENON_KIND_TENSOR,
      .dtype = static_cast<tenon_dtype>(DType::kFloat32),
      .name = name.c_str(),
      .rank = static_cast<int32_t>(dims.size()),
      .dims = values.data(),
      .dim_names = dim_names.data(),
  });
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    input_axes_.emplace(labels[axis], InputAxis{id, axis});
  }
  return id;
}

tenon_id Emitter::scalar(float value) const {
  return graph_.add_constant("", DType::kFloat32, {}, std::as_bytes(std::span(&value, 1)));
}

tenon_id Emitter::integers(const Ints& values) const {
  return graph_.add_constant("", DType::kInt64, Ints{std::ssize(values)},
                             std::as_bytes(std::span(values)));
}

tenon_id Emitter::sizes(const Sizes& values) {
  if (const Ints known = known_values(values);
      std::count(known.begin(), known.end(), TENON_UNKNOWN) == 0) {
    return integers(known);
  }
  Ids parts(values.size());
  std::transform(values.begin(), values.end(), parts.begin(),
                 [this](const Size& value) { return size(value); });
  return node("Concat", parts, {{"axis", 0}});
}

tenon_id Emitter::size(const Size& value) {
  if (const std::optional<int64_t> constant = value.constant()) {
    return integers({*constant});
  }
  tenon_id& id = computed_[value.text()];
  if (id == TENON_OMITTED) {
    id = compute(value);
  }
  return id;
}

tenon_id Emitter::compute(const Size& value) {
  if (const auto found = input_axes_.find(value.text()); found != input_axes_.end()) {
    const auto [input, axis] = found->second;
    return node("Shape", {input}, {{"start", axis}, {"end", axis + 1}});
  }
  const auto& [factors, coefficient] = *value.terms().begin();
  if (const Size first(coefficient, factors); first != value) {
    return node("Add", {size(first), size(value - first)});
  }
  if (const Size last(1, {factors.back()}); last != value) {
    return node("Mul", {size({coefficient, {factors.begin(), factors.end() - 1}}), size(last)});
  }
  const Factor& factor = *factors.front();
  if (factor.is_placeholder()) {
    invalid("the placeholder '{}' is not the size of any input's axis", factor.text);
  }
  return node("Div", {size(factor.dividend), size(factor.divisor)});
}

Ids Emitter::node(const char* op, const Ids& inputs, const Attributes& attributes,
                  size_t output_count, const char* domain) const {
  std::vector<tenon_attribute> converted(attributes.size());
  std::vector<const tenon_attribute*> pointers(attributes.size());
  for (size_t index = 0; index < attributes.size(); ++index) {
    converted[index] = in_abi_form(attributes[index]);
    pointers[index] = &converted[index];
  }
  const std::vector<const char*> output_names(output_count, "");
  return graph_.add_node({
      .size = sizeof(tenon_node_spec),
      .name = name_.c_str(),
      .domain = domain,
      .op = op,
      .input_count = inputs.size(),
      .inputs = inputs.data(),
      .output_count = output_count,
      .output_names = output_names.data(),
      .attribute_count = pointers.size(),
      .attributes = pointers.data(),
  });
}

tenon_id Emitter::reshape(tenon_id id, const Sizes& from, const Sizes& to) {
  static_assert(TENON_UNKNOWN == -1, "which asks Reshape to work that size out");
  if (from == to) {
    return id;
  }
  const Ints known = known_values(to);
  if (std::count(known.begin(), known.end(), TENON_UNKNOWN) <= 1) {
    return node("Reshape", {id, integers(known)});
  }
  return node("Reshape", {id, sizes(to)}, {{"allowzero", 1}});
}

tenon_id Emitter::transpose(tenon_id id, const Order& order) const {
  return std::is_sorted(order.begin(), order.end()) ? id
                                                    : node("Transpose", {id}, {{"perm", order}});
}

tenon_id Emitter::rearrange(tenon_id id, const Layout& from, const Layout& to) {
  if (const std::optional<Order> order = find_permutation(from, to)) {
    return transpose(id, *order);
  }
  const Order order = memory_order(from);
  const Layout stored = permuted(to, memory_order(to));
  id = reshape(transpose(id, order), extents_of(permuted(from, order)), extents_of(stored));
  return rearrange(id, stored, to);
}

}  // namespace tenon::webdnn
