#include "core/runtime/plugin.hpp"

#include <initializer_list>
#include <mutex>

#include "core/base/error.hpp"
#include "core/runtime/backend.hpp"
#include "core/runtime/from_abi.hpp"
#include "core/runtime/host.hpp"
#include "os/library.hpp"
#include "sdk/support/lookalike.hpp"
#include "sdk/support/mapped_file.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

constexpr const char* kEntrySymbol = "tenon_plugin_entry";

template <class T>
std::vector<T> copy_tables(const T* const* tables, size_t count, const char* what) {
  std::vector<T> copies;
  for (size_t index = 0; index < count; ++index) {
    if (tables == nullptr || tables[index] == nullptr || tables[index]->size == 0) {
      fail(TENON_ERROR_UNSUPPORTED, "its {} {} is NULL, or has no size", what, index);
    }
    copies.push_back(full_sized(*tables[index]));
  }
  return copies;
}

/// Names have to work as sections, keys and items of a list.
std::string checked_name(const char* given, const char* what) {
  std::string name = lowercase(text_or_empty(given));
  constexpr const char* kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  if (name.empty() || name.find_first_not_of(kAllowed) != std::string::npos) {
    fail(TENON_ERROR_UNSUPPORTED, "its {} is named '{}'; expected letters, digits, '_' and '-'",
         what, name);
  }
  return name;
}

struct RequiredCall {
  template <class Function>
  RequiredCall(const char* call, Function* function) : name(call), present(function != nullptr) {}

  const char* name;
  bool present;
};

void require_calls(const Offer& offer, std::initializer_list<RequiredCall> calls) {
  for (const RequiredCall& call : calls) {
    if (!call.present) {
      fail(TENON_ERROR_UNSUPPORTED, "its {} '{}' lacks the call '{}'", name_of(offer.kind),
           offer.name, call.name);
    }
  }
}

KeySpec checked_option(const tenon_option& option, const std::string& backend) {
  constexpr KeyType kTypes[] = {KeyType::kText, KeyType::kFlag, KeyType::kCount, KeyType::kChoice,
                                KeyType::kPath};
  const std::string key = checked_name(option.key, "option");
  if (option.type < TENON_OPTION_TEXT || option.type > TENON_OPTION_PATH) {
    fail(TENON_ERROR_UNSUPPORTED, "its option {}.{} has the unknown type {}", backend, key,
         option.type);
  }
  for (const KeySpec& common : common_backend_keys()) {
    if (common.key == key) {
      fail(TENON_ERROR_UNSUPPORTED, "its option {}.{} is one that Tenon provides", backend, key);
    }
  }
  KeySpec spec{key, kTypes[option.type], text_or_empty(option.default_value),
               list_items(text_or_empty(option.choices), '|'), text_or_empty(option.help)};
  checked_values(spec, {backend, key, {spec.default_value}, "it has a wrong default"});
  return spec;
}

/// Each under its full name.
template <class Table>
std::vector<KeySpec> checked_options(const Table& table, const std::string& owner) {
  std::vector<KeySpec> specs;
  for (tenon_option option : copy_tables(table.options, table.option_count, "option")) {
    std::string section = owner;
    if (const size_t dot = text_or_empty(option.key).find('.'); dot != std::string::npos) {
      section = checked_name(std::string(option.key, dot).c_str(), "option's section");
      option.key += dot + 1;
    }
    if (Config().has_section(section)) {
      fail(TENON_ERROR_UNSUPPORTED, "it has an option in the reserved section [{}]", section);
    }
    specs.push_back(checked_option(option, section));
    specs.back().key.insert(0, section + ".");
  }
  return specs;
}

Offer checked_offer(const tenon_backend& table) {
  Offer offer{OfferKind::kBackend, checked_name(table.name, "backend"), table.priority,
              table.memory == nullptr, (table.flags & TENON_BACKEND_SECOND_CHOICE) != 0};
  if (offer.name == kReferenceBackend || offer.name == "host" || Config().has_section(offer.name)) {
    fail(TENON_ERROR_UNSUPPORTED, "its backend has the reserved name '{}'", offer.name);
  }
  require_calls(offer, {{"create", table.create},
                        {"destroy", table.destroy},
                        {"device", table.device},
                        {"claim", table.claim},
                        {"compile", table.compile},
                        {"destroy_program", table.destroy_program},
                        {"bind", table.bind},
                        {"destroy_binding", table.destroy_binding},
                        {"run", table.run}});
  if (table.create_stream != nullptr || table.destroy_stream != nullptr || table.wait != nullptr) {
    require_calls(offer, {{"create_stream", table.create_stream},
                          {"destroy_stream", table.destroy_stream},
                          {"wait", table.wait}});
  }
  if (table.memory != nullptr) {
    const tenon_device_memory memory = full_sized(*table.memory);
    require_calls(offer, {{"allocate", memory.allocate},
                          {"release", memory.release},
                          {"upload", memory.upload},
                          {"download", memory.download}});
  }
  if (table.self_test != nullptr) {
    require_calls(offer, {{"identity", table.identity}});
  }
  if (table.interop != nullptr) {
    const tenon_interop interop = full_sized(*table.interop);
    require_calls(offer, {{"allocate", table.memory},
                          {"create_stream", table.create_stream},
                          {"flush", interop.flush},
                          {"copy", interop.copy},
                          {"allocate_staging", interop.allocate_staging},
                          {"import_buffer", interop.import_buffer},
                          {"export_buffer", interop.export_buffer},
                          {"synchronise", interop.synchronise}});
  }
  offer.options = checked_options(table, offer.name);
  for (KeySpec& option : offer.options) {
    if (option.key.starts_with(offer.name + ".")) {
      option.key.erase(0, offer.name.size() + 1);
    }
  }
  return offer;
}

Offer checked_offer(const tenon_decoder& table) {
  Offer offer{OfferKind::kDecoder, checked_name(table.name, "decoder")};
  require_calls(offer, {{"decode", table.decode}});
  return offer;
}

Offer checked_offer(const tenon_format& table) {
  Offer offer{OfferKind::kFormat, checked_name(table.name, "format")};
  require_calls(offer, {{"recognise", table.recognise}, {"import_graph", table.import_graph}});
  offer.extensions = list_items(lowercase(text_or_empty(table.extensions)), '|');
  offer.index_files = list_items(text_or_empty(table.index_files), '|');
  offer.options = checked_options(table, offer.name);
  return offer;
}

Offer checked_offer(const tenon_url_source& table) {
  Offer offer{OfferKind::kSource, checked_name(table.name, "source")};
  require_calls(offer, {{"open", table.open}, {"fetch", table.fetch}, {"close", table.close}});
  offer.schemes = list_items(lowercase(text_or_empty(table.schemes)), '|');
  offer.options = checked_options(table, offer.name);
  return offer;
}

Offer checked_offer(const tenon_operator& table) {
  const std::string domain = text_or_empty(table.domain);
  Offer offer{OfferKind::kOperator, domain + "::" + text_or_empty(table.name)};
  if (domain.empty() || domain == "ai.onnx" || domain == "tenon" || offer.name.ends_with("::")) {
    fail(TENON_ERROR_UNSUPPORTED, "its operator '{}' needs a name, and a domain of its own",
         offer.name);
  }
  if (table.min_inputs == 0) {
    require_calls(offer,
                  {{"infer_types", table.infer_types}, {"infer_shapes", table.infer_shapes}});
  }
  if (table.min_inputs > table.max_inputs || table.output_count == 0) {
    fail(TENON_ERROR_UNSUPPORTED, "its operator '{}' takes {} to {} inputs and gives {} outputs",
         offer.name, table.min_inputs, table.max_inputs, table.output_count);
  }
  for (const auto& spec : copy_tables(table.attributes, table.attribute_count, "attribute")) {
    if (spec.attribute == nullptr || spec.attribute->name == nullptr) {
      fail(TENON_ERROR_UNSUPPORTED, "its operator '{}' has an attribute with no name", offer.name);
    }
  }
  return offer;
}

template <class T>
std::vector<T> add_offers(const T* const* tables, size_t count, OfferKind kind, Manifest& to) {
  std::vector<T> copies = copy_tables(tables, count, name_of(kind));
  for (const T& table : copies) {
    to.offers.push_back(checked_offer(table));
  }
  return copies;
}

os::Library load_library(const std::string& path) {
  try {
    if (const std::string cause = why_not_a_library(MappedFile(path).bytes()); !cause.empty()) {
      throw std::runtime_error(cause);
    }
    return os::Library(absolute_path(path));
  } catch (const std::runtime_error& error) {
    if (const auto* ours = dynamic_cast<const Error*>(&error); ours && is_shortage(*ours)) {
      throw;
    }
    fail(TENON_ERROR_UNAVAILABLE, "it is not a library that this system can load: {}",
         error.what());
  }
}

}  // namespace

const char* name_of(OfferKind kind) {
  constexpr const char* kNames[] = {"backend", "decoder", "format", "operator", "source"};
  return kNames[static_cast<size_t>(kind)];
}

std::vector<std::string> option_values(const Offer& offer, const Config& config) {
  std::vector<std::string> values;
  for (const KeySpec& option : offer.options) {
    const size_t dot = option.key.find('.');
    const bool names_section = dot != std::string::npos;
    const std::string section = names_section ? option.key.substr(0, dot) : offer.name;
    const std::string key = names_section ? option.key.substr(dot + 1) : option.key;
    const std::string value =
        config.given(fmt::format("{}.{}", section, key)).value_or(option.default_value);
    values.push_back(checked_values(option, {section, key, {value}}).front());
  }
  return values;
}

OptionValues::OptionValues(std::vector<std::string> texts) : texts_(std::move(texts)) {
  pointers_.reserve(texts_.size());
  for (const std::string& text : texts_) {
    pointers_.push_back(text.c_str());
  }
}

Plugin open_plugin(tenon_plugin_entry_fn entry) {
  // Runtimes on two threads would otherwise race to fill one plugin's static tables.
  static std::mutex entry_mutex;
  const std::scoped_lock lock(entry_mutex);
  const tenon_plugin* given = nullptr;
  check(guarded([&] { given = entry(&host_table()); }));
  if (given == nullptr) {
    fail(TENON_ERROR_UNAVAILABLE, "its entry function returned NULL");
  }
  // Only these first two fields are the same in every ABI.
  if (given->abi_version != TENON_ABI_VERSION) {
    fail(TENON_ERROR_UNSUPPORTED,
         "it needs plugin ABI version {}, which is {} than this Tenon's {}", given->abi_version,
         given->abi_version > TENON_ABI_VERSION ? "newer" : "older", TENON_ABI_VERSION);
  }
  const tenon_plugin table = full_sized(*given);
  Plugin plugin;
  Manifest& manifest = plugin.manifest;
  manifest.version = text_or_empty(table.version);
  plugin.backends = add_offers(table.backends, table.backend_count, OfferKind::kBackend, manifest);
  plugin.decoders = add_offers(table.decoders, table.decoder_count, OfferKind::kDecoder, manifest);
  plugin.formats = add_offers(table.formats, table.format_count, OfferKind::kFormat, manifest);
  plugin.operators =
      add_offers(table.operators, table.operator_count, OfferKind::kOperator, manifest);
  plugin.sources = add_offers(table.sources, table.source_count, OfferKind::kSource, manifest);
  if (manifest.offers.empty()) {
    fail(TENON_ERROR_UNSUPPORTED, "it offers nothing that this Tenon knows");
  }
  return plugin;
}

Plugin open_plugin(const std::string& path) {
  void* entry = load_library(path).find(kEntrySymbol);
  if (entry == nullptr) {
    fail(TENON_ERROR_UNSUPPORTED, "it is not a Tenon plugin: it does not export {}", kEntrySymbol);
  }
  return open_plugin(reinterpret_cast<tenon_plugin_entry_fn>(entry));
}

}  // namespace tenon
