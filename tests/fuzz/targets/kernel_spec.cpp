// A kernel spec, worked out for several shapes. A body may follow it, in place of weights.
#include "spec/launch.hpp"
#include "tests/fuzz/support/harness.hpp"
#include "tests/fuzz/support/mutators.hpp"

using namespace tenon::fuzz;
using namespace tenon::spec;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const MaybeShape kShapes[] = {std::nullopt, Numbers{}, Numbers{{2}, {3}, {8}},
                                       Numbers{Number::of_size(-2), {0}}, Numbers{{1e6}, {1e6}}};
  const std::string_view input = as_text(data, size);
  const std::string_view text = input.substr(0, input.find(kFileSeparator));
  Spec spec;
  if (!accepts([&] { spec = parse_spec(text); })) {
    return 0;
  }
  for (const TensorSpec& tensor : spec.inputs) {
    broadcasts(input.substr(text.size()), tensor);
  }
  for (const MaybeShape& shape : kShapes) {
    const Arguments arguments{std::vector(spec.inputs.size(), shape),
                              std::vector<std::optional<Number>>(spec.settings.size())};
    accepts([&] { plan_launch(spec, arguments); });
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return mutate_with(mutated_json, data, size, room, seed);
}
