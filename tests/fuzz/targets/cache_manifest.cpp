// The index of one download in the http source's cache. Only its reader is linked, and no client.
#include <unistd.h>

#include <fstream>

#include "plugins/sources/http/manifest.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The reader refuses a link, such as the path of a file in memory.
  static const std::string kPath = own_folder() + "/../manifest-" + std::to_string(getpid());
  std::ofstream(kPath, std::ios::binary) << as_text(data, size);
  const auto manifest = tenon::http::read_manifest(kPath);
  std::filesystem::remove(kPath);
  if (manifest) {
    manifest->byte_count();
    for (const auto& [key, file] : manifest->files) {
      expect(file.name.find_first_of("./\\") == std::string::npos, "a file may leave its folder");
    }
  }
  return 0;
}
