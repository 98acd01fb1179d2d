// Locations, which are paths or URLs, as text. Nothing here touches a file.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// In lower case; empty for a path.
std::string scheme_of(std::string_view location);
/// The last step, without a URL's query. Empty after a closing '/'.
std::string file_name_of(std::string_view location);

// In a URL these two escape `name`, and keep the query, which may hold a token for the folder.
std::string location_inside(std::string_view folder, std::string_view name);
std::string location_beside(std::string_view file, std::string_view name);

}  // namespace tenon
