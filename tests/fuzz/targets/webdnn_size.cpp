// A size in a WebDNN descriptor, as an expression over placeholders.
#include "plugins/formats/webdnn/expression.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;
using namespace tenon::webdnn;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const json::value field = json::object{{"eval", as_text(data, size)}};
  accepts([&] {
    const Size value = read_size(Field(field), 0);
    const Size divisor = Size::placeholder("N") + 3;
    expect(exact_quotient(value * divisor, divisor) == value, "a product loses its factor");
    value.text();
  });
  return 0;
}
