// How a server tells one state of a file from another.
#pragma once

#include <iomanip>
#include <istream>
#include <ostream>
#include <string>

namespace tenon::http {

struct Validator {
  std::string etag;
  /// Last-Modified, unless it was so recent that the file might change again in the same second.
  std::string modified;
  /// The id of the URL that answered, after redirects. The other two mean nothing elsewhere.
  std::string place;
  /// It was compressed on the way, so the server's lengths and offsets are not the file's.
  bool encoded = false;

  bool proves_same_as(const Validator& other) const {
    return place == other.place &&
           (etag.empty() ? !modified.empty() && modified == other.modified : etag == other.etag);
  }

  /// An answer with part of a file need not repeat its validators.
  bool contradicts(const Validator& other) const {
    const auto differ = [](const std::string& one, const std::string& another) {
      return !one.empty() && !another.empty() && one != another;
    };
    return place != other.place || differ(etag, other.etag) || differ(modified, other.modified);
  }

  /// For If-Range. Empty when nothing vouches for each byte, which a weak tag does not.
  std::string for_range() const {
    if (encoded || etag.starts_with("W/")) {
      return "";
    }
    return etag.empty() ? modified : etag;
  }
};

inline std::ostream& operator<<(std::ostream& out, const Validator& validator) {
  return out << std::quoted(validator.etag) << ' ' << std::quoted(validator.modified) << ' '
             << std::quoted(validator.place) << ' ' << validator.encoded;
}

inline std::istream& operator>>(std::istream& in, Validator& validator) {
  return in >> std::quoted(validator.etag) >> std::quoted(validator.modified) >>
         std::quoted(validator.place) >> validator.encoded;
}

}  // namespace tenon::http
