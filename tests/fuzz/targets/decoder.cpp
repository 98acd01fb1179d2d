// The decoder that this program is named after, called through the plugin ABI. An input is a
// Header, and then bytes that serve both as an encoded tensor and as elements to encode.
#include <dlfcn.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "tenon/plugin.h"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon;
using namespace tenon::fuzz;

struct tenon_error {
  tenon_code code;
  std::string message;
};

namespace {

using Buffer = std::vector<std::byte>;

struct Header {
  uint8_t dtype;
  uint8_t rank;
  uint8_t channel_axis;
  uint8_t dims[4];
};

constexpr int64_t kMostElements = 2048;

const tenon_decoder& open_decoder() {
  static tenon_host host{.size = sizeof(tenon_host), .abi_version = TENON_ABI_VERSION};
  host.error_create = [](tenon_code code, const char* message) {
    return new tenon_error{code, message};
  };
  const std::string encoding = std::strrchr(program_invocation_short_name, '_') + 1;
  void* library = dlopen((own_folder() + "/tenon/tenon_" + encoding + ".so").c_str(), RTLD_NOW);
  expect(library != nullptr, "cannot open the decoder");
  const auto entry = reinterpret_cast<tenon_plugin_entry_fn>(dlsym(library, "tenon_plugin_entry"));
  return *entry(&host)->decoders[0];
}

bool succeeded(tenon_error* raw) {
  const std::unique_ptr<tenon_error> error(raw);
  if (error) {
    judge_refusal(error->code, error->message);
  }
  return !error;
}

Buffer repeated_to(size_t count, std::span<const std::byte> pattern) {
  Buffer bytes(count);
  for (size_t index = 0; index < count && !pattern.empty(); ++index) {
    bytes[index] = pattern[index % pattern.size()];
  }
  return bytes;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const tenon_decoder& decoder = open_decoder();
  Header header{};
  if (size < sizeof header) {
    return -1;
  }
  std::memcpy(&header, data, sizeof header);
  const auto bytes = std::as_bytes(std::span(data, size)).subspan(sizeof header);
  const auto dtype = static_cast<DType>(header.dtype % kDTypeInfo.size());
  const std::vector<int64_t> dims(header.dims, header.dims + header.rank % 5);
  if (bits_of(dtype) == 0 || element_count(dims) > kMostElements) {
    return -1;
  }
  Buffer elements = repeated_to(byte_count(dtype, element_count(dims)), bytes);
  const tenon_tensor tensor = TensorView(dtype, dims, elements.data()).raw();
  const auto decodes = [&](std::span<const std::byte> stored) {
    return succeeded(decoder.decode(stored.data(), stored.size(), &tensor));
  };

  const auto axis = static_cast<int32_t>(header.channel_axis % (dims.size() + 1)) - 1;
  if (uint64_t count = 0; succeeded(decoder.encode(&tensor, axis, nullptr, &count))) {
    Buffer encoded(count);
    if (succeeded(decoder.encode(&tensor, axis, encoded.data(), &count))) {
      expect(decodes(std::span(encoded).first(count)), "it refuses what it has encoded");
    }
    decodes(repeated_to(count, bytes));  // of the right length, whatever the shape has become
  }
  decodes(bytes);
  return 0;
}
