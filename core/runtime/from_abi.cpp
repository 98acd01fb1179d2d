#include "core/runtime/from_abi.hpp"

namespace tenon {
namespace {

template <class Stored, class List>
List list_from(const tenon_attribute& attribute) {
  return {items_of<Stored>(attribute).begin(), items_of<Stored>(attribute).end()};
}

}  // namespace

DType known_dtype(tenon_dtype number) {
  const auto dtype = static_cast<DType>(number);
  require(bits_of(dtype) > 0, "{} is not an element type", number);
  return dtype;
}

Ints dims_from(int32_t rank, const int64_t* dims) {
  require(rank >= 0, "a constant has no rank");
  return {dims, dims + rank};
}

AttributeValue attribute_from(const tenon_attribute& attribute) {
  switch (attribute.type) {
    case TENON_ATTRIBUTE_INT:
      return items_of<int64_t>(attribute).front();
    case TENON_ATTRIBUTE_FLOAT:
      return items_of<float>(attribute).front();
    case TENON_ATTRIBUTE_STRING:
      return text_or_empty(items_of<const char*>(attribute).front());
    case TENON_ATTRIBUTE_INTS:
      return list_from<int64_t, Ints>(attribute);
    case TENON_ATTRIBUTE_FLOATS:
      return list_from<float, Floats>(attribute);
    case TENON_ATTRIBUTE_STRINGS:
      return list_from<const char*, Strings>(attribute);
    case TENON_ATTRIBUTE_TENSOR: {
      const tenon_tensor& given = items_of<tenon_tensor>(attribute).front();
      const Tensor tensor(known_dtype(given.dtype), dims_from(given.rank, given.dims));
      tensor.copy_from({static_cast<const std::byte*>(given.data), tensor.bytes()});
      return tensor;
    }
    default:
      fail(TENON_ERROR_UNSUPPORTED, "attribute '{}' has an unknown type", attribute.name);
  }
}

}  // namespace tenon
