#include "gpu/walk.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "gpu/binder.hpp"

namespace tenon::gpu {
namespace {

/// Tensors that keep more axes than this after simplification take several dispatches.
constexpr int kMostWalkedAxes = 5;

std::string locate_function(std::span<const BufferSpec> buffers, int rank) {
  std::string fields;
  std::string start;
  std::string step;
  for (const BufferSpec& buffer : buffers) {
    fields += " int " + buffer.name + ";";
    start += "  at." + buffer.name + " = 0;\n";
    step += " at." + buffer.name + " += (along) * p." + buffer.name + "_strides[axis];";
  }
  std::string text = "struct Place {" + fields + " };\n#define ADVANCE(axis, along)" + step +
                     "\nPlace locate(uint index) {\n  Place at;\n" + start;
  // The innermost axis comes first. The outermost needs no division.
  for (int axis = 0; axis + 1 < rank; ++axis) {
    const std::string number = std::to_string(axis);
    const std::string extent = "p.extents[" + number + "]";
    text += "  if (index >= " + extent + ") {\n";
    text += "  uint rest = index / " + extent + ";\n";
    text += "  ADVANCE(" + number;
    text += ", int(index - rest * " + extent + "))\n";
    text += "  index = rest;\n";
  }
  for (int axis = rank - 1; axis >= 0; --axis) {
    text += "  ADVANCE(" + std::to_string(axis) + ", int(index))\n";
    text += axis > 0 ? "  return at;\n  }\n" : "  return at;\n}\n";
  }
  return text;
}

KernelSpec with_walk(KernelSpec spec, size_t walked, int rank) {
  const std::span<const BufferSpec> buffers(spec.buffers.data(), walked);
  std::vector<ParameterSpec> parameters{{"uint", "places"}, {"uint", "extents", rank}};
  for (const BufferSpec& buffer : buffers) {
    parameters.push_back({"int", buffer.name + "_strides", rank});
  }
  spec.parameters.insert(spec.parameters.begin(), parameters.begin(), parameters.end());
  spec.library.insert(spec.library.begin(), locate_function(buffers, rank));
  return spec;
}

}  // namespace

WalkKernel::WalkKernel(Compiler& compiler, KernelSpec spec, size_t walked, int rank)
    : walked_(walked),
      rank_(rank < 0 ? kMostWalkedAxes : std::clamp(rank, 1, kMostWalkedAxes)),
      kernel_(compiler.kernel(with_walk(std::move(spec), walked, rank_))) {}

std::vector<Tensor> WalkKernel::simplified(std::vector<Tensor> tensors) const {
  const std::span<Tensor> walked(tensors.data(), walked_);
  const Tensor& leader = tensors.front();
  Order order = plain_order(leader.rank());
  std::erase_if(order, [&](int64_t axis) { return leader.dims[axis] == 1; });
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return std::abs(leader.strides[a]) > std::abs(leader.strides[b]);
  });
  for (Tensor& tensor : walked) {
    tensor = tensor.permuted(order);
  }
  for (int axis = leader.rank() - 1; axis > 0; --axis) {
    const auto nests = [axis](const Tensor& tensor) {
      return tensor.strides[axis - 1] == tensor.strides[axis] * tensor.dims[axis];
    };
    if (std::all_of(walked.begin(), walked.end(), nests)) {
      for (Tensor& tensor : walked) {
        tensor.dims[axis] *= tensor.dims[axis - 1];
        tensor = tensor.without_axes(axis - 1);
      }
    }
  }
  return tensors;
}

void WalkKernel::dispatch(Binder& binder, const std::vector<Tensor>& tensors,
                          const std::vector<Word>& parameters, int64_t places_per_group) const {
  const int64_t places = tensors.front().size();
  if (places == 0) {
    return;
  }
  const std::vector<Tensor> views = simplified(tensors);
  const Dims& dims = views.front().dims;
  const int rank = views.front().rank();
  if (rank > rank_) {
    const auto axis = static_cast<int>(std::min_element(dims.begin(), dims.end()) - dims.begin());
    std::vector<Tensor> slices = views;
    for (int64_t index = 0; index < dims[axis]; ++index) {
      for (size_t tensor = 0; tensor < walked_; ++tensor) {
        slices[tensor] = views[tensor].sliced(axis, index, 1);
      }
      dispatch(binder, slices, parameters, places_per_group);
    }
    return;
  }

  std::vector<Word> words{places};
  const auto append_innermost_first = [&](const Dims& values, int64_t filler) {
    for (int back = 1; back <= rank_; ++back) {
      words.emplace_back(back <= rank ? values[rank - back] : filler);
    }
  };
  append_innermost_first(dims, 1);
  for (size_t tensor = 0; tensor < walked_; ++tensor) {
    append_innermost_first(views[tensor].strides, 0);
  }
  words.insert(words.end(), parameters.begin(), parameters.end());
  binder.dispatch(kernel_, views, words, {ceil_div(places, places_per_group), 1, 1});
}

}  // namespace tenon::gpu
