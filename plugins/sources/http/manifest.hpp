// The list of the files that make up one cached download.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "disk.hpp"
#include "validator.hpp"

namespace tenon::http {

struct StoredFile {
  std::string name;  ///< An id.
  uint64_t byte_count = 0;
  std::string version;  ///< The id of the format's text for these contents, if it has one.
  Validator validator;
};

struct Manifest {
  std::string url;  ///< Without its secrets.
  int64_t saved_at = 0;
  std::map<std::string, StoredFile> files;  ///< By the id of each one's URL.

  uint64_t byte_count() const;
};

/// Gives nothing for one that is missing, damaged or of another version.
std::optional<Manifest> read_manifest(const fs::path& path);
/// Replaces the file in one step.
void write_manifest(const fs::path& path, const Manifest& manifest);

}  // namespace tenon::http
