#include "sdk/support/location.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/system.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

struct LocationParts {
  std::string_view origin;  // "scheme://host"; empty for a path
  std::string_view path;
  std::string_view query = {};  // with its '?'
};

LocationParts parts_of(std::string_view location) {
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) {
    return {{}, location};
  }
  location = location.substr(0, location.find('#'));
  const size_t query = std::min(location.find('?'), location.size());
  const size_t path = std::min(location.find('/', scheme.size() + 3), query);
  return {location.substr(0, path), location.substr(path, query - path), location.substr(query)};
}

std::string percent_escaped(std::string_view name) {
  constexpr std::string_view kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/";
  std::string escaped;
  for (const char letter : name) {
    escaped += kPlain.find(letter) != std::string_view::npos
                   ? std::string(1, letter)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return escaped;
}

std::string with_step(const LocationParts& folder, std::string_view name) {
  const bool is_url = !folder.origin.empty();
  const bool separated = folder.path.ends_with('/') || (folder.path.empty() && !is_url);
  return fmt::format("{}{}{}{}{}", folder.origin, folder.path, separated ? "" : "/",
                     is_url ? percent_escaped(name) : std::string(name), folder.query);
}

}  // namespace

std::string scheme_of(std::string_view location) {
  const size_t end = location.find("://");
  std::string scheme = lowercase(location.substr(0, end == std::string_view::npos ? 0 : end));
  // One letter is a drive.
  const bool valid =
      scheme.size() > 1 && scheme.front() >= 'a' &&
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") == std::string::npos;
  return valid ? scheme : "";
}

std::string file_name_of(std::string_view location) {
  const LocationParts parts = parts_of(location);
  const std::string_view separators = parts.origin.empty() ? os::kStepSeparators : "/";
  return std::string(parts.path.substr(parts.path.find_last_of(separators) + 1));
}

std::string location_inside(std::string_view folder, std::string_view name) {
  return with_step(parts_of(folder), name);
}

std::string location_beside(std::string_view file, std::string_view name) {
  LocationParts parts = parts_of(file);
  parts.path.remove_suffix(file_name_of(file).size());
  return with_step(parts, name);
}

}  // namespace tenon
