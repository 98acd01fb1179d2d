#include "core/graph/constant.hpp"

namespace tenon {

Constant::Constant(Tensor elements)
    : dtype_(elements.dtype()), dims_(elements.dims()), elements_(std::move(elements)) {}

Constant::Constant(DType dtype, Ints dims, std::function<Tensor()> fetch,
                   std::optional<StoredBytes> stored, int depth, double work)
    : dtype_(dtype), dims_(std::move(dims)) {
  checked_element_count(dims_);
  if (is_small()) {
    elements_ = fetch();
  } else {
    fetch_ = std::move(fetch);
    stored_ = std::move(stored);
    depth_ = depth;
    work_ = work;
  }
}

Tensor Constant::load() const {
  return elements_ ? *elements_ : fetch_();
}

}  // namespace tenon
