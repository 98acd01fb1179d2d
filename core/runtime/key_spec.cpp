#include "core/runtime/key_spec.hpp"

#include <charconv>

#include "core/base/error.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/suggestion.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

[[noreturn]] void reject_value(const Setting& setting, const std::string& expected,
                               const std::string& advice = {}) {
  const std::string given = join(setting.values, ", ");
  fail(TENON_ERROR_INVALID_ARGUMENT, "{}{}.{}: expected {}, got {}{}", setting.where(),
       setting.section, setting.key, expected,
       setting.is_list ? "the list [" + given + "]" : "'" + given + "'", advice);
}

std::string checked_flag(const Setting& setting, std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") {
    return "true";
  }
  if (word == "false" || word == "no" || word == "off" || word == "0") {
    return "false";
  }
  reject_value(setting, "true or false");
}

std::string checked_count(const Setting& setting, std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::result_out_of_range) {
    reject_value(setting, fmt::format("a whole number from 0 to {}", INT64_MAX));
  }
  if (error != std::errc() || end != text.data() + text.size() || number < 0) {
    reject_value(setting, "a whole number, 0 or more");
  }
  return std::to_string(number);
}

/// "512M", "4 GiB": every unit is a power of 1024.
std::string checked_size(const Setting& setting, std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string unit = lowercase(trim(text.substr(end - text.data())));
  const size_t prefix = unit.empty() ? unit.npos : std::string_view("kmgt").find(unit.front());
  const int shift = prefix == unit.npos ? 0 : 10 * static_cast<int>(prefix + 1);
  const std::string_view rest = std::string_view(unit).substr(shift > 0 ? 1 : 0);
  const bool is_unit = rest.empty() || rest == "b" || (rest == "ib" && shift > 0);
  if (error != std::errc() || !is_unit || number < 0 || number > INT64_MAX >> shift) {
    reject_value(setting, "a whole number of bytes, or of K, M, G or T, such as 512M");
  }
  return std::to_string(number << shift);
}

std::string checked_choice(const Setting& setting, std::string_view text, const KeySpec& spec) {
  for (const std::string& choice : spec.choices) {
    if (lowercase(choice) == lowercase(text)) {
      return choice;
    }
  }
  const std::string nearest = nearest_match(text, spec.choices);
  reject_value(setting, "one of " + join(spec.choices, ", "),
               nearest.empty() ? "" : "; did you mean '" + nearest + "'?");
}

/// A relative path that is not from a file is kept as it is, since the application's reader may
/// have names of its own.
std::string checked_location(const Setting& setting, const std::string& text) {
  const bool has_start = !setting.folder.empty() || text.starts_with("~/");
  const bool is_path = !text.empty() && text.find("://") == std::string::npos;
  return is_path && has_start ? absolute_path(text, setting.folder) : text;
}

std::vector<std::string> listed_values(const KeySpec& spec, const Setting& setting) {
  std::vector<std::string> items = setting.values;
  if (!setting.is_list) {
    items = list_items(setting.values.front(), ',');
    for (std::string& item : items) {
      item = std::string(unquote(item));
    }
  }
  // An empty path would mean the working directory, which is searched only by name.
  std::erase(items, "");
  if (spec.type == KeyType::kPathList) {
    for (std::string& item : items) {
      item = absolute_path(item, setting.folder);
    }
  }
  return items;
}

}  // namespace

const char* name_of(KeyType type) {
  switch (type) {
    case KeyType::kText:
      return "text";
    case KeyType::kFlag:
      return "bool";
    case KeyType::kCount:
      return "count";
    case KeyType::kChoice:
      return "choice";
    case KeyType::kList:
      return "list";
    case KeyType::kPath:
      return "path";
    case KeyType::kPathList:
      return "paths";
    case KeyType::kLocation:
      return "location";
    case KeyType::kSize:
      return "size";
  }
  return "";
}

std::vector<std::string> checked_values(const KeySpec& spec, const Setting& setting) {
  if (spec.type == KeyType::kList || spec.type == KeyType::kPathList) {
    return listed_values(spec, setting);
  }
  if (setting.is_list) {
    reject_value(setting, "one value");
  }
  const std::string& text = setting.values.front();
  switch (spec.type) {
    case KeyType::kFlag:
      return {checked_flag(setting, trim(text))};
    case KeyType::kCount:
      return {checked_count(setting, trim(text))};
    case KeyType::kSize:
      return {checked_size(setting, trim(text))};
    case KeyType::kChoice:
      return {checked_choice(setting, trim(text), spec)};
    case KeyType::kPath:
      return {text.empty() ? text : absolute_path(text, setting.folder)};
    case KeyType::kLocation:
      return {checked_location(setting, text)};
    default:
      return {text};
  }
}

}  // namespace tenon
