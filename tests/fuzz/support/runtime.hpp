// The runtime that fuzzers load models into.
#pragma once

#include "tenon/tenon.hpp"

namespace tenon::fuzz {

/// It has the formats, the decoders and the reference backend, and touches no disk.
inline Options runtime_options() {
  Options options{{"runtime.probe", "false"},
                  {"runtime.cache_dir", ""},
                  {"runtime.backends", "reference"},
                  {"runtime.fallback", "false"}};
  options.ignore_environment().set_log([](tenon_log_level, std::string_view) {});
  return options;
}

}  // namespace tenon::fuzz
