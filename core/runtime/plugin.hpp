// One plugin: what it offers, and its tables once it is in this process.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "core/runtime/config.hpp"
#include "tenon/plugin/source.h"

namespace tenon {

enum class OfferKind { kBackend, kDecoder, kFormat, kOperator, kSource };

const char* name_of(OfferKind kind);

/// All that the core needs to know about one of a plugin's tables without loading it.
struct Offer {
  OfferKind kind = OfferKind::kBackend;
  /// In lower case, since people type it; but an operator is "domain::Name", as models spell it.
  std::string name;
  // Of a backend.
  int32_t priority = 0;
  bool host_memory = true;
  bool second_choice = false;
  /// Each is "section.key", but for those of a backend that lie in its own section.
  std::vector<KeySpec> options = {};
  // Of a format.
  std::vector<std::string> extensions = {};
  std::vector<std::string> index_files = {};
  // Of a source.
  std::vector<std::string> schemes = {};
};

struct Manifest {
  std::string version;
  std::vector<Offer> offers;
};

/// The tables are checked, full-sized copies, each in the order of the offers of its kind.
struct Plugin {
  Manifest manifest;
  std::vector<tenon_backend> backends;
  std::vector<tenon_decoder> decoders;
  std::vector<tenon_format> formats;
  std::vector<tenon_operator> operators;
  std::vector<tenon_url_source> sources;
};

/// A checked value for each of the offer's options: the one that was set, or else its default.
std::vector<std::string> option_values(const Offer& offer, const Config& config);

/// Such values, as the ABI passes them.
class OptionValues {
 public:
  explicit OptionValues(std::vector<std::string> texts);
  OptionValues(const Offer& offer, const Config& config)
      : OptionValues(option_values(offer, config)) {}
  OptionValues(const OptionValues&) = delete;
  OptionValues& operator=(const OptionValues&) = delete;

  const char* const* data() const { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

// These throw the reason for a refusal: TENON_ERROR_UNSUPPORTED when the library itself is at
// fault, and TENON_ERROR_UNAVAILABLE when a change to the machine might help.
Plugin open_plugin(tenon_plugin_entry_fn entry);
Plugin open_plugin(const std::string& path);

/// A struct from the other side of the ABI, with zeros for what an older header lacked.
template <class T>
T full_sized(const T& given) {
  T copy{};
  std::memcpy(&copy, &given, std::min<size_t>(given.size, sizeof(T)));
  copy.size = sizeof(T);
  return copy;
}

}  // namespace tenon
