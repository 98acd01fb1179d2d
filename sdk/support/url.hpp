// URLs carry passwords and tokens, which must stay out of messages and off the disk.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// The URL less its user, password and fragment. A path stays as it is.
inline std::string without_login(std::string_view url) {
  const size_t separator = url.find("://");
  if (separator == std::string_view::npos) {
    return std::string(url);
  }
  const std::string_view scheme = url.substr(0, separator + 3);
  std::string_view rest = url.substr(scheme.size());
  const size_t at = rest.substr(0, rest.find_first_of("/?#")).rfind('@');
  rest.remove_prefix(at == std::string_view::npos ? 0 : at + 1);
  return std::string(scheme).append(rest.substr(0, rest.find('#')));
}

/// The same, with "***" for its query: the form to show.
inline std::string without_secrets(std::string_view url) {
  std::string shown = without_login(url);
  const size_t query = shown.find('?', shown.find("://"));
  return query == std::string::npos ? shown : shown.substr(0, query) + "?***";
}

}  // namespace tenon
