#include "ops/basic/elementwise.hpp"

#include "core/graph/interruption.hpp"
#include "ops/support/movement.hpp"

namespace tenon {

template <class T>
void combine_input_chunks(const Call& call, CombineChunks<T> combine) {
  const Tensor& output = call.output();
  std::vector<Tensor> inputs;
  // One broadcast input can wait in the output, since each chunk is read before it is written.
  bool output_is_free = true;
  for (size_t index = 0; index < call.input_count(); ++index) {
    allow_interruption();
    const Tensor& input = call.input(index);
    if (output_is_free && input.size() != output.size() && input.dtype() == output.dtype()) {
      broadcast_into(input, output);
      inputs.push_back(output);
      output_is_free = false;
    } else {
      inputs.push_back(broadcast_to(input, output.dims()));
    }
  }
  std::vector<T> result;
  std::vector<T> operand;
  for (int64_t first = 0; first < output.size(); first += kChunkElements) {
    allow_interruption();
    result.resize(std::min(kChunkElements, output.size() - first));
    operand.resize(result.size());
    widen<T>(inputs[0], first, result);
    for (size_t index = 1; index < inputs.size(); ++index) {
      widen<T>(inputs[index], first, operand);
      combine(result, operand);
    }
    narrow<T>(result, output, first);
  }
}

template void combine_input_chunks(const Call&, CombineChunks<double>);
template void combine_input_chunks(const Call&, CombineChunks<int64_t>);
template void combine_input_chunks(const Call&, CombineChunks<uint64_t>);

void copy_input(const Call& call) {
  copy_elements(call.input(0), 0, call.output(), 0, call.output().size());
}

}  // namespace tenon
