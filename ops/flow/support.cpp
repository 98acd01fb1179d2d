#include "ops/flow/support.hpp"

#include <utility>

#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"

namespace tenon {

const Type& tensor_type(const Inference& node, size_t input) {
  const Type& type = node.input(input).type;
  require(type.is_tensor(), "input {} must be a tensor, not {}", input, to_string(type));
  return type;
}

const Type& sequence_type(const Inference& node, size_t input) {
  const Type& type = node.input(input).type;
  require(type.kind == Kind::kSequence && !type.optional, "input {} must be a sequence, not {}",
          input, to_string(type));
  return type;
}

Type sequence_of(DType dtype) {
  return {.dtype = dtype, .kind = Kind::kSequence};
}

int64_t single_integer(ControlCall& call, const Datum& datum, const char* what) {
  require(datum.kind == Kind::kTensor && datum.tensor.size() == 1, "{} must have one element",
          what);
  return call.on_host(datum.tensor).integers().front();
}

Tensor join_tensors(const std::vector<Tensor>& parts, int64_t axis, bool new_axis) {
  require(!parts.empty(), "there are no tensors to join");
  const Tensor& first = parts.front();
  const int64_t rank = first.rank() + (new_axis ? 1 : 0);
  check_rank(rank, "its output");
  axis = normalize_axis(axis, rank);
  std::vector<Tensor> pieces;
  Ints joined_dims;
  Dim length = 0;
  for (const Tensor& part : parts) {
    require(part.rank() == first.rank(), "cannot join tensors of ranks {} and {}", first.rank(),
            part.rank());
    Ints dims = part.dims();
    if (new_axis) {
      dims.insert(dims.begin() + axis, 1);
    }
    pieces.push_back(part.reshaped(dims));
    length = length + std::exchange(dims[axis], 0);
    if (pieces.size() > 1 && dims != joined_dims) {
      fail(TENON_ERROR_INVALID_MODEL, "cannot join shapes {} and {} along axis {}",
           to_string(first.dims()), to_string(part.dims()), axis);
    }
    joined_dims = std::move(dims);
  }
  joined_dims[axis] = length.value();
  Tensor joined(first.dtype(), joined_dims);
  Region target = region_of(joined);
  for (const Tensor& piece : pieces) {
    copy_region(piece.dims(), region_of(piece), target);
    target.first += piece.dim(axis) * target.strides[axis];
  }
  return joined;
}

Tensor cut_tensor(const Tensor& whole, int64_t axis, int64_t start, int64_t length) {
  Ints dims = whole.dims();
  dims[axis] = length;
  Tensor part(whole.dtype(), dims);
  Region source = region_of(whole);
  source.first = start * source.strides[axis];
  copy_region(dims, source, region_of(part));
  return part;
}

Tensor cut_one(const Tensor& whole, int64_t axis, int64_t position) {
  Ints dims = whole.dims();
  dims.erase(dims.begin() + axis);
  return cut_tensor(whole, axis, position, 1).reshaped(dims);
}

}  // namespace tenon
