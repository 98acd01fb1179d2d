// A file of class names, in any encoding.
#include "tools/cli/labels.hpp"

#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  accepts([&] {
    const tenon::cli::Labels labels(file_holding(as_text(data, size)));
    expect(labels.for_classes(labels.size()).has_value(), "it lacks names for its own classes");
  });
  return 0;
}
