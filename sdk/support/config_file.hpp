// Reads an INI or JSON file of sections and keys, as people write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// One "section.key = value", as it was given and not yet checked.
struct Setting {
  std::string section;
  std::string key;
  /// One text, or the items of a JSON array.
  std::vector<std::string> values;
  /// For messages: "file:line" or a variable's name. Empty for an application's option.
  std::string origin = {};
  /// What a relative path starts from. Empty for the working directory.
  std::string folder = {};
  /// Whether `values` has been split into a list's items already.
  bool is_list = false;

  /// What starts a message about it.
  std::string where() const { return origin.empty() ? origin : origin + ": "; }
};

/// Appends the file's settings, in order. Throws for bad syntax, with the line, but judges no key
/// or value.
void parse_config_file(const std::string& path, std::string_view bytes,
                       std::vector<Setting>& settings);

}  // namespace tenon
