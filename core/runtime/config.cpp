#include "core/runtime/config.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "os/memory.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/suggestion.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

/// Whether the options of one load may change a key.
enum class KeyScope { kRuntime, kModel };

struct CoreKey {
  std::string_view section;
  const char* key;
  KeyScope scope;
  KeyType type;
  const char* default_value;
};

// docs/configuration.md says what each one means.
constexpr CoreKey kCoreKeys[] = {
    {"runtime", "backends", KeyScope::kModel, KeyType::kList, ""},
    {"runtime", "fallback", KeyScope::kModel, KeyType::kFlag, "true"},
    {"runtime", "plugin_path", KeyScope::kRuntime, KeyType::kPathList, ""},
    {"runtime", "probe", KeyScope::kRuntime, KeyType::kFlag, "true"},
    {"runtime", "probe_timeout_ms", KeyScope::kRuntime, KeyType::kCount, "5000"},
    {"runtime", "cache_dir", KeyScope::kRuntime, KeyType::kPath, ""},
    {"runtime", "seed", KeyScope::kModel, KeyType::kCount, "0"},
    {"runtime", "shape_cache", KeyScope::kModel, KeyType::kCount, "32"},
    {"runtime", "min_island_nodes", KeyScope::kModel, KeyType::kCount, "3"},
    {"runtime", "check_buffers", KeyScope::kModel, KeyType::kFlag, "false"},
    {"model", "rewrites", KeyScope::kModel, KeyType::kFlag, "true"},
    {"model", "rewrite_limit", KeyScope::kModel, KeyType::kCount, "0"},
    {"model", "dim_names", KeyScope::kModel, KeyType::kFlag, "true"},
    {"model", "outputs", KeyScope::kModel, KeyType::kList, ""},
    {"model", "weight_dir", KeyScope::kModel, KeyType::kLocation, ""},
    {"limits", "memory_bytes", KeyScope::kRuntime, KeyType::kSize, "0"},
    {"limits", "tensor_bytes", KeyScope::kModel, KeyType::kSize, "16G"},
    {"limits", "inflated_bytes", KeyScope::kModel, KeyType::kSize, "4G"},
    {"limits", "nodes", KeyScope::kModel, KeyType::kCount, "1000000"},
    {"limits", "rank", KeyScope::kModel, KeyType::kCount, "32"},
    {"limits", "nesting", KeyScope::kModel, KeyType::kCount, "64"},
};

/// Most of the memory that this process may have; 0 if the system does not say how much that is.
uint64_t default_memory_limit() {
  // The rest is for the application, and for what Tenon does not count.
  static const uint64_t limit = os::usable_memory_bytes() / 5 * 4;
  return limit;
}

/// Such a section has the model's own placeholders for keys.
bool holds_sizes(std::string_view section) {
  return section == "dims" || section == "hints";
}

bool may_differ_per_model(std::string_view section, std::string_view key) {
  const auto allows = [&](const CoreKey& core) {
    return core.section == section && core.key == key && core.scope == KeyScope::kModel;
  };
  return holds_sizes(section) || std::any_of(kCoreKeys, std::end(kCoreKeys), allows);
}

}  // namespace

const std::vector<KeySpec>& common_backend_keys() {
  // Never freed: a runtime may start while static objects are destroyed.
  static const auto* const keys = new std::vector<KeySpec>{
      {"disabled", KeyType::kFlag, "false", {}, "Never load or start this backend"},
      {"init_timeout_ms", KeyType::kCount, "10000", {}, "Time allowed for starting; 0 is no limit"},
  };
  return *keys;
}

Config::Config() : sections_{{"dims", {}}, {"hints", {}}} {
  for (const CoreKey& core : kCoreKeys) {
    declare(core.section, {core.key, core.type, core.default_value});
  }
  set({"runtime", "cache_dir", {user_cache_folder()}});
  set({"limits", "memory_bytes", {std::to_string(default_memory_limit())}});
}

std::string Config::text(std::string_view key) const {
  return join(entry(key).values, ",");
}

bool Config::flag(std::string_view key) const {
  return text(key) == "true";
}

int64_t Config::count(std::string_view key) const {
  return std::stoll(text(key));
}

const std::vector<std::string>& Config::list(std::string_view key) const {
  return entry(key).values;
}

std::map<std::string, int64_t> Config::sizes(std::string_view section) const {
  std::map<std::string, int64_t> result;
  for (const auto& [name, size] : sections_.at(std::string(section))) {
    result[name] = std::stoll(size.values.front());
  }
  return result;
}

std::optional<std::string> Config::given(std::string_view key) const {
  const Entry* found = find(key);
  return found != nullptr && found->given ? std::optional(text(key)) : std::nullopt;
}

std::string Config::origin(std::string_view key) const {
  return entry(key).origin;
}

void Config::declare_backend(const std::string& name, const std::vector<KeySpec>& keys) {
  for (const std::vector<KeySpec>* group : {&common_backend_keys(), &keys}) {
    for (KeySpec spec : *group) {
      const size_t dot = spec.key.find('.');
      const std::string section = dot == std::string::npos ? name : spec.key.substr(0, dot);
      spec.key.erase(0, dot + 1);
      declare(section, spec);
    }
  }
}

void Config::declare_per_model(const std::vector<KeySpec>& keys) {
  for (KeySpec spec : keys) {
    if (has_key(spec.key)) {
      continue;
    }
    const std::string section = spec.key.substr(0, spec.key.find('.'));
    spec.key.erase(0, section.size() + 1);
    declare(section, spec);
    sections_[section][spec.key].per_model = true;
  }
}

void Config::add_callbacks(const FileCallbacks& given) {
  callbacks_ = {given.rewrite_url ? given.rewrite_url : callbacks_.rewrite_url,
                given.read ? given.read : callbacks_.read,
                given.progress ? given.progress : callbacks_.progress};
}

void Config::set(const Setting& setting) {
  Entry& target = entry_for(setting);
  target.values = checked_values(target.spec, setting);
  target.given = true;
  target.origin = setting.where();
}

void Config::check_against_runtime(const Config& runtime) const {
  for (const auto& [section, entries] : runtime.sections_) {
    for (const auto& [key, shared] : entries) {
      if (!shared.per_model && !may_differ_per_model(section, key) &&
          sections_.at(section).at(key).values != shared.values) {
        fail(TENON_ERROR_INVALID_ARGUMENT,
             "{}.{} cannot change for one model: set it when the runtime is created", section, key);
      }
    }
  }
}

std::string Config::explain_unknown_section(const Setting& setting) const {
  std::vector<std::string> names;
  names.reserve(sections_.size());
  for (const auto& [name, section] : sections_) {
    names.push_back(name);
  }
  const std::string advice = suggestion(setting.section, names);
  // A close name is no proof, since backends have short ones. A close name with one of its keys is.
  if (const std::string nearest = nearest_match(setting.section, names); !nearest.empty()) {
    std::vector<std::string> own_keys = keys_of(nearest);
    for (const KeySpec& common : common_backend_keys()) {
      std::erase(own_keys, common.key);
    }
    if (holds_sizes(nearest) || !nearest_match(setting.key, own_keys).empty()) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "{}unknown section [{}] for the key '{}'; {}",
           setting.where(), setting.section, setting.key, advice);
    }
  }
  return fmt::format("{}the section [{}] is ignored, as no backend of that name is installed; {}",
                     setting.where(), setting.section, advice);
}

void Config::declare(std::string_view section, const KeySpec& spec) {
  const Setting initial{std::string(section), spec.key, {spec.default_value}};
  sections_[initial.section][spec.key] = {spec, checked_values(spec, initial)};
}

const Config::Entry* Config::find(std::string_view key) const {
  const size_t dot = key.find('.');
  const auto section = sections_.find(key.substr(0, dot));
  if (section == sections_.end()) {
    return nullptr;
  }
  const auto found = section->second.find(key.substr(dot + 1));
  return found != section->second.end() ? &found->second : nullptr;
}

const Config::Entry& Config::entry(std::string_view key) const {
  const Entry* found = find(key);
  if (found == nullptr) {
    fail(TENON_ERROR_INTERNAL, "the configuration key '{}' has not been declared", key);
  }
  return *found;
}

Config::Entry& Config::entry_for(const Setting& setting) {
  Section& section = sections_.at(setting.section);
  if (holds_sizes(setting.section)) {
    return section[setting.key] = {{setting.key, KeyType::kCount}, {"0"}};
  }
  const std::string key = lowercase(setting.key);
  if (const auto found = section.find(key); found != section.end()) {
    return found->second;
  }
  std::string advice = suggestion(key, keys_of(setting.section));
  for (const auto& [name, other] : sections_) {
    if (!holds_sizes(name) && other.contains(key)) {
      advice = fmt::format("that is a key of [{}]; {}", name, advice);
      break;
    }
  }
  fail(TENON_ERROR_INVALID_ARGUMENT, "{}unknown key '{}' in [{}]; {}", setting.where(), setting.key,
       setting.section, advice);
}

std::vector<std::string> Config::keys_of(std::string_view section) const {
  std::vector<std::string> keys;
  for (const auto& [key, declared] : sections_.at(std::string(section))) {
    keys.push_back(key);
  }
  return keys;
}

}  // namespace tenon
