// The configuration keys that a plugin declares, and their values.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/plugin/host.hpp"

namespace tenon::plugin {

struct Option {
  const char* key;
  tenon_option_type type;
  const char* default_value;
  const char* help;
  const char* choices = nullptr;
};

/// The checked values of a plugin's options.
class Settings {
 public:
  Settings(std::span<const Option> options, const char* const* values)
      : options_(options), values_(values) {}

  std::string text(std::string_view key) const {
    for (size_t index = 0; index < options_.size(); ++index) {
      if (options_[index].key == key) {
        return values_[index];
      }
    }
    throw Error(TENON_ERROR_INTERNAL, "the plugin declares no option '" + std::string(key) + "'");
  }
  bool flag(std::string_view key) const { return text(key) == "true"; }
  int64_t count(std::string_view key) const { return std::stoll(text(key)); }

 private:
  std::span<const Option> options_;
  const char* const* values_;
};

namespace detail {

/// What T::options() returns, if there is one, in both forms.
class OptionTable {
 public:
  template <class T>
  static const OptionTable& of() {
    // Never freed, like the tables that point into it.
    static const auto* const table = [] {
      if constexpr (requires { T::options(); }) {
        return new OptionTable(T::options());
      } else {
        return new OptionTable(std::vector<Option>());
      }
    }();
    return *table;
  }

  size_t size() const { return pointers_.size(); }
  const tenon_option* const* data() const { return pointers_.data(); }
  Settings settings(const char* const* values) const { return {options_, values}; }

 private:
  explicit OptionTable(std::vector<Option> options) : options_(std::move(options)) {
    raw_.reserve(options_.size());
    for (const Option& option : options_) {
      raw_.push_back({sizeof(tenon_option), option.type, option.key, option.default_value,
                      option.choices, option.help});
      pointers_.push_back(&raw_.back());
    }
  }

  std::vector<Option> options_;
  std::vector<tenon_option> raw_;
  std::vector<const tenon_option*> pointers_;
};

}  // namespace detail
}  // namespace tenon::plugin
