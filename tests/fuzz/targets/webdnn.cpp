// A WebDNN descriptor of any backend, with its weights. No shader runs.
#include "tests/fuzz/support/models.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static ModelFiles files("graph_fallback.json",
                          std::move(runtime_options().set("webdnn.allow_shaders", true)));
  files.load_model(as_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return mutate_with(mutated_json, data, size, room, seed);
}
