// Checked configuration values. config.cpp lists the core's keys and their defaults.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/key_spec.hpp"
#include "core/runtime/options.hpp"

namespace tenon {

/// Keys are "section.key". Reading one that nobody has declared is an internal error.
class Config {
 public:
  /// The core's keys, at their defaults.
  Config();

  std::string text(std::string_view key) const;
  bool flag(std::string_view key) const;
  /// Also a size, in bytes.
  int64_t count(std::string_view key) const;
  const std::vector<std::string>& list(std::string_view key) const;
  /// The placeholders named in "dims" or "hints".
  std::map<std::string, int64_t> sizes(std::string_view section) const;
  /// Nothing unless somebody has set the key, which need not have been declared.
  std::optional<std::string> given(std::string_view key) const;
  /// "file:line: ", to start a message about the key; empty unless a file or a variable set it.
  std::string origin(std::string_view key) const;

  /// Adds a backend's section, with the keys that every backend has besides these.
  void declare_backend(const std::string& name, const std::vector<KeySpec>& keys);
  /// Adds a format's or a source's keys, each "section.key", which may differ from load to load.
  void declare_per_model(const std::vector<KeySpec>& keys);
  bool has_section(std::string_view section) const { return sections_.contains(section); }
  bool has_key(std::string_view key) const { return find(key) != nullptr; }
  /// Throws for an unknown key or a wrong value, naming where it was given.
  void set(const Setting& setting);
  /// Throws if this configuration, of one model, has changed what the whole runtime shares.
  void check_against_runtime(const Config& runtime) const;
  /// For a setting in an unknown section. Throws if that is plainly misspelt; otherwise it may be
  /// for a backend that is not installed here, and the result is a warning.
  std::string explain_unknown_section(const Setting& setting) const;

  const FileCallbacks& callbacks() const { return callbacks_; }
  /// Takes those that are set.
  void add_callbacks(const FileCallbacks& given);

 private:
  struct Entry {
    KeySpec spec;
    std::vector<std::string> values;
    bool given = false;
    std::string origin = {};
    bool per_model = false;
  };
  using Section = std::map<std::string, Entry, std::less<>>;

  void declare(std::string_view section, const KeySpec& spec);
  const Entry* find(std::string_view key) const;
  const Entry& entry(std::string_view key) const;
  Entry& entry_for(const Setting& setting);
  std::vector<std::string> keys_of(std::string_view section) const;

  std::map<std::string, Section, std::less<>> sections_;
  FileCallbacks callbacks_;
};

/// The keys that the core adds to every backend's section.
const std::vector<KeySpec>& common_backend_keys();

}  // namespace tenon
