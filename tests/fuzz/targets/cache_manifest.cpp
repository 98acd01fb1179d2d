// The index of one download in the http source's cache. Only its reader is linked, and no client.
#include "plugins/sources/http/manifest.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (const auto manifest = tenon::http::read_manifest(file_holding(as_text(data, size)))) {
    manifest->byte_count();
    for (const auto& [key, file] : manifest->files) {
      expect(file.name.find_first_of("./\\") == std::string::npos, "a file may leave its folder");
    }
  }
  return 0;
}
