#include "ops/rewrites/duplicates.hpp"

#include <map>
#include <type_traits>

namespace tenon {
namespace {

/// Bytes that are equal only for equal nodes: every part of varying length follows its length.
class Signature {
 public:
  explicit Signature(const Node& node) {
    add(reinterpret_cast<uintptr_t>(node.op));
    add(node.outputs.size());
    add(node.inputs.size());
    std::map<std::string, const AttributeValue*> sorted;
    for (const Attribute& attribute : node.attributes) {
      sorted.emplace(attribute.name, &attribute.value);
    }
    for (const auto& [name, value] : sorted) {
      add(name);
      std::visit([this](const auto& held) { add(held); }, *value);
    }
  }

  explicit Signature(const Tensor& tensor) { add(tensor); }

  void add_input(bool by_elements, uintptr_t number) {
    add(by_elements);
    add(number);
  }

  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
    requires std::is_arithmetic_v<T>
  void add(T number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <class T>
  void add(const std::vector<T>& list) {
    add(list.size());
    for (const T& item : list) {
      add(item);
    }
  }

  void add(std::string_view text) {
    add(text.size());
    bytes_ += text;
  }

  /// The symbols in an attribute all have names.
  void add(const Dim& dim) { add(to_string(dim)); }

  void add(const Tensor& tensor) {
    add(static_cast<int>(tensor.dtype()));
    add(tensor.dims());
    add(std::string_view(reinterpret_cast<const char*>(tensor.data()), tensor.bytes()));
  }

  std::string bytes_;
};

}  // namespace

size_t Duplicates::number_of(const ConstantPtr& constant) {
  if (!numbers_.contains(constant)) {
    charge_.add(constant->bytes());
    const size_t next = numbers_by_elements_.size();
    const auto entry = numbers_by_elements_.emplace(Signature(constant->load()).take(), next).first;
    numbers_.emplace(constant, entry->second);
  }
  return numbers_.at(constant);
}

const Node* Duplicates::find_or_add(const Node& node) {
  Signature signature(node);
  for (const Value* input : node.inputs) {
    // Exporters repeat small constants, so those count by their elements.
    const bool by_elements = input != nullptr && input->constant && input->constant->is_small();
    signature.add_input(
        by_elements, by_elements ? number_of(input->constant) : reinterpret_cast<uintptr_t>(input));
  }
  const auto [entry, is_new] = seen_.try_emplace(signature.take());
  charge_.add(is_new ? entry->first.size() : 0);
  const Value*& known = entry->second;
  if (known != nullptr && known->producer != nullptr) {
    return known->producer;
  }
  known = node.output();
  return nullptr;
}

}  // namespace tenon
