// An ONNX model, with its external data.
#include "tests/fuzz/support/models.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static ModelFiles files("model.onnx");
  files.load_model(as_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return mutate_with(mutated_protobuf, data, size, room, seed);
}
