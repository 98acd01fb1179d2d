#include "core/graph/attributes.hpp"

#include <array>

namespace tenon {
namespace {

template <class T>
const T& attribute_as(const Attributes& attributes, std::string_view name) {
  const AttributeValue* value = attributes.find(name);
  require(value != nullptr, "attribute '{}' is missing", name);
  const T* typed = std::get_if<T>(value);
  require(typed != nullptr, "attribute '{}' cannot be {}", name,
          attribute_type_name(value->index()));
  return *typed;
}

template <class T>
const T& attribute_list(const Attributes& attributes, std::string_view name) {
  static const auto* const kEmpty = new T();
  return attributes.has(name) ? attribute_as<T>(attributes, name) : *kEmpty;
}

}  // namespace

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Attribute> attributes) : attributes_(attributes) {}
Attributes::Attributes(const Attributes&) = default;
Attributes::Attributes(Attributes&&) noexcept = default;
Attributes& Attributes::operator=(const Attributes&) = default;
Attributes& Attributes::operator=(Attributes&&) noexcept = default;
Attributes::~Attributes() = default;

const AttributeValue* Attributes::find(std::string_view name) const {
  for (const Attribute& attribute : attributes_) {
    if (attribute.name == name) {
      return &attribute.value;
    }
  }
  return nullptr;
}

void Attributes::set(std::string_view name, AttributeValue value) {
  for (Attribute& attribute : attributes_) {
    if (attribute.name == name) {
      attribute.value = std::move(value);
      return;
    }
  }
  attributes_.push_back({std::string(name), std::move(value)});
}

int64_t Attributes::integer(std::string_view name) const {
  return attribute_as<int64_t>(*this, name);
}

float Attributes::real(std::string_view name) const {
  return attribute_as<float>(*this, name);
}

const std::string& Attributes::text(std::string_view name) const {
  return attribute_as<std::string>(*this, name);
}

const Tensor& Attributes::tensor(std::string_view name) const {
  return attribute_as<Tensor>(*this, name);
}

const Ints& Attributes::integers(std::string_view name) const {
  return attribute_list<Ints>(*this, name);
}

const Floats& Attributes::reals(std::string_view name) const {
  return attribute_list<Floats>(*this, name);
}

const Strings& Attributes::texts(std::string_view name) const {
  return attribute_list<Strings>(*this, name);
}

const Shape& Attributes::shape(std::string_view name) const {
  return attribute_list<Shape>(*this, name);
}

size_t attribute_bytes(const Attributes& attributes) {
  size_t bytes = 0;
  for (const auto& [name, value] : attributes) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      bytes += text->size();
    } else if (const auto* integers = std::get_if<Ints>(&value)) {
      bytes += integers->size() * sizeof(int64_t);
    } else if (const auto* reals = std::get_if<Floats>(&value)) {
      bytes += reals->size() * sizeof(float);
    } else if (const auto* texts = std::get_if<Strings>(&value)) {
      for (const std::string& each : *texts) {
        bytes += sizeof(std::string) + each.size();
      }
    }
  }
  return bytes;
}

std::string_view attribute_type_name(size_t index) {
  static constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> kNames{
      "an integer",       "a float",           "a string", "a list of integers",
      "a list of floats", "a list of strings", "a tensor", "a shape"};
  return kNames.at(index);
}

}  // namespace tenon
