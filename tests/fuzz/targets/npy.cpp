// A .npy file. What is read must survive being written and read again.
#include "tools/cli/npy.hpp"

#include "tests/fuzz/support/harness.hpp"

using namespace tenon::cli;
using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string written;
  if (accepts([&] { written = encode_npy(decode_npy(as_text(data, size)).view()); })) {
    expect(encode_npy(decode_npy(written).view()) == written, "it changes when read again");
  }
  return 0;
}
