#include "ops/support/wide.hpp"

#include "ops/support/movement.hpp"
#include "tenon/numeric.hpp"

namespace tenon {
namespace {

/// Calls `visitor` with the elements if their type is a common one; returns whether it did.
template <class Visitor>
bool visit_common(const Tensor& tensor, Visitor visitor) {
  switch (tensor.dtype()) {
    case DType::kFloat32:
      visitor(reinterpret_cast<float*>(tensor.data()));
      return true;
    case DType::kInt64:
      visitor(reinterpret_cast<int64_t*>(tensor.data()));
      return true;
    case DType::kInt32:
      visitor(reinterpret_cast<int32_t*>(tensor.data()));
      return true;
    case DType::kInt8:
      visitor(reinterpret_cast<int8_t*>(tensor.data()));
      return true;
    case DType::kUint8:
      visitor(reinterpret_cast<uint8_t*>(tensor.data()));
      return true;
    default:
      return false;
  }
}

void require_span(const Tensor& tensor, int64_t first, int64_t count) {
  require(first >= 0 && first + count <= tensor.size(),
          "{} elements from {} on do not fit a tensor of {}", count, first, tensor.size());
}

}  // namespace

template <class T>
void widen(const Tensor& from, int64_t first, std::span<T> to) {
  const int64_t count = std::ssize(to);
  require_span(from, first, count);
  const bool done = visit_common(from, [&](const auto* elements) {
    for (int64_t i = 0; i < count; ++i) {
      to[i] = numeric_cast<T>(elements[first + i]);
    }
  });
  for (int64_t i = 0; !done && i < count; ++i) {
    to[i] = read_element<T>(from.dtype(), from.data(), first + i);
  }
}

template <class T>
void narrow(std::span<const T> from, const Tensor& to, int64_t first) {
  const int64_t count = std::ssize(from);
  require_span(to, first, count);
  const bool done = visit_common(to, [&]<class Element>(Element* elements) {
    for (int64_t i = 0; i < count; ++i) {
      elements[first + i] = numeric_cast<Element>(from[i]);
    }
  });
  for (int64_t i = 0; !done && i < count; ++i) {
    write_element(to.dtype(), to.data(), first + i, from[i]);
  }
}

template void widen(const Tensor&, int64_t, std::span<double>);
template void widen(const Tensor&, int64_t, std::span<int64_t>);
template void widen(const Tensor&, int64_t, std::span<uint64_t>);
template void narrow(std::span<const double>, const Tensor&, int64_t);
template void narrow(std::span<const int64_t>, const Tensor&, int64_t);
template void narrow(std::span<const uint64_t>, const Tensor&, int64_t);

void fill(const Tensor& tensor, double value) {
  broadcast_into(make_tensor<double>(tensor.dtype(), {}, {value}), tensor);
}

}  // namespace tenon
