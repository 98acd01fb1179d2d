// An ONNX .pb file, read as each kind of value that one can hold.
#include "tests/fuzz/support/models.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static ModelFiles files("value.pb");
  for (const tenon_kind kind : {TENON_KIND_TENSOR, TENON_KIND_SEQUENCE}) {
    for (const bool optional : {false, true}) {
      files.load_value(as_text(data, size), kind, optional);
    }
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return mutate_with(mutated_protobuf, data, size, room, seed);
}
