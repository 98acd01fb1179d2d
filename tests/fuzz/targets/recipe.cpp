// A case of the conformance kit, as `tenon conform --case` takes it.
#include "tools/cli/conform/recipe.hpp"

#include "tests/fuzz/support/harness.hpp"

using namespace tenon;
using namespace tenon::cli;
using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr int64_t kMostElements = 4096;
  const LetterSizes sizes{{"n", 2}, {"C", 3}};
  RandomSource random("fuzz");
  accepts([&] {
    const Recipe recipe(as_text(data, size), DType::kFloat32, sizes, DType::kFloat16, random,
                        kMostElements);
    expect(recipe.inputs(sizes, random).size() == recipe.graph(true).inputs.size(),
           "it lacks elements for one of its inputs");
  });
  return 0;
}
