// A configuration file, INI or JSON. No runtime is made from it, since it may name plugin folders.
#include "core/runtime/config.hpp"

#include "core/runtime/config_sources.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon;
using namespace tenon::fuzz;

namespace {

Config config_with_a_backend() {
  Config config;
  config.declare_backend("cpu", {{"threads", KeyType::kCount, "0"},
                                 {"isa", KeyType::kChoice, "auto", {"auto", "avx2"}}});
  return config;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Config kDefaults = config_with_a_backend();
  Options options;
  options.config_file = file_holding(as_text(data, size));
  options.ignore_environment = true;
  std::vector<Setting> settings;
  if (!accepts([&] { settings = gather_settings(options); })) {
    return 0;
  }
  Config config = kDefaults;
  for (const Setting& setting : settings) {
    accepts([&] {
      if (config.has_section(setting.section)) {
        config.set(setting);
      } else {
        config.explain_unknown_section(setting);
      }
    });
  }
  accepts([&] {
    config.sizes("dims");
    config.check_against_runtime(kDefaults);
  });
  return 0;
}
