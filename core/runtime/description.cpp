#include "core/runtime/description.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/runtime/backend_start.hpp"
#include "core/runtime/json.hpp"
#include "core/runtime/registry.hpp"
#include "core/runtime/runtime.hpp"
#include "sdk/support/paths.hpp"

namespace tenon {
namespace {

json::array names_json(const std::vector<std::string>& names) {
  json::array result(names.begin(), names.end());
  return result;
}

json::object option_json(const KeySpec& option) {
  return {{"key", option.key},
          {"type", name_of(option.type)},
          {"default", option.default_value},
          {"choices", names_json(option.choices)},
          {"help", option.help}};
}

json::object device_json(const tenon_device& device) {
  constexpr const char* kKinds[] = {"cpu", "gpu", "npu", "software"};
  const bool known = device.kind >= 0 && device.kind <= TENON_DEVICE_SOFTWARE;
  return {{"name", device.name != nullptr ? device.name : ""},
          {"kind", known ? kKinds[device.kind] : "other"},
          {"precision", std::string(name_of(static_cast<DType>(device.precision)))},
          {"selected", device.selected != 0}};
}

/// Starting a backend may load a vendor's libraries, which a negative priority warns of.
bool may_start(const Runtime& runtime, const Offer& offer) {
  const std::vector<std::string>& named = runtime.config().list("runtime.backends");
  return offer.priority >= 0 || std::find(named.begin(), named.end(), offer.name) != named.end();
}

json::object backend_json(Runtime& runtime, const Offer& offer) {
  const tenon_device host{sizeof(tenon_device), TENON_DEVICE_CPU, TENON_FLOAT32, 1, "host"};
  json::array devices;
  json::value available;
  std::string reason = "it starts only when it is named, as with --backend";
  try {
    if (may_start(runtime, offer)) {
      const std::shared_ptr<Backend> backend = runtime.start_backend(offer.name);
      for (const tenon_device& device : backend ? devices_of(*backend) : std::vector{host}) {
        devices.emplace_back(device_json(device));
      }
      available = true;
      reason.clear();
    }
  } catch (const Error& error) {
    available = false;
    reason = error.what();
  }
  json::array options;
  for (const std::vector<KeySpec>* group : {&offer.options, &common_backend_keys()}) {
    for (const KeySpec& option : *group) {
      options.emplace_back(option_json(option));
    }
  }
  return {{"name", offer.name},
          {"available", available},
          {"reason", reason},
          {"devices", std::move(devices)},
          {"options", std::move(options)}};
}

json::object library_json(Runtime& runtime, const Library& library) {
  json::object result{{"path", library.path},
                      {"status", library.manifest.offers.empty() ? "refused" : "ok"},
                      {"reason", library.problem},
                      {"version", library.manifest.version}};
  for (const char* list : {"backends", "decoders", "formats", "operators", "sources", "options"}) {
    result[list].emplace_array();
  }
  for (const Offer& offer : library.manifest.offers) {
    json::array& list = result[fmt::format("{}s", name_of(offer.kind))].as_array();
    if (offer.kind == OfferKind::kBackend) {
      list.emplace_back(backend_json(runtime, offer));
    } else {
      list.emplace_back(offer.name);
      for (const KeySpec& option : offer.options) {
        result["options"].as_array().emplace_back(option_json(option));
      }
    }
  }
  return result;
}

}  // namespace

std::string describe_runtime(Runtime& runtime) {
  json::array folders;
  for (const std::string& folder : runtime.registry().folders()) {
    folders.emplace_back(json::object{{"path", folder}, {"exists", is_folder(folder)}});
  }
  const Library built_in{"(built in)", {TENON_VERSION, {{OfferKind::kBackend, kReferenceBackend}}}};
  json::array libraries;
  libraries.emplace_back(library_json(runtime, built_in));
  for (const Library& library : runtime.registry().libraries()) {
    libraries.emplace_back(library_json(runtime, library));
  }
  return to_text(json::object{{"folders", std::move(folders)},
                              {"libraries", std::move(libraries)},
                              {"default_order", names_json(runtime.default_order())}});
}

}  // namespace tenon
