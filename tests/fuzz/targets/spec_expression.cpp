// An expression of a kernel spec, over sizes that are known, unknown and absent.
#include "spec/expression.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;
using namespace tenon::spec;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> kVisible{"a", "b", "n", "x.shape", "y.shape", "z.shape"};
  static const Scope kScope{{"a", Number{3}},
                            {"b", Number{0.1}},
                            {"n", Number::of_size(-2)},
                            {"x.shape", Numbers{{2}, {1}, {4}}},
                            {"y.shape", Numbers{Number::of_size(-2), {4}}}};
  accepts([&] { Expression(std::string(as_text(data, size)), "it", kVisible).number(kScope); });
  return 0;
}
