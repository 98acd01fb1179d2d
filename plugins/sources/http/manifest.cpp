#include "manifest.hpp"

#include <fstream>
#include <locale>

namespace tenon::http {
namespace {

constexpr std::string_view kManifestHeading = "tenon-download-1";

}  // namespace

uint64_t Manifest::byte_count() const {
  uint64_t sum = 0;
  for (const auto& [key, file] : files) {
    sum += file.byte_count;
  }
  return sum;
}

std::optional<Manifest> read_manifest(const fs::path& path) {
  if (type_of(path) != fs::file_type::regular) {
    return std::nullopt;
  }
  std::ifstream in(path, std::ios::binary);
  in.imbue(std::locale::classic());
  Manifest manifest;
  std::string heading;
  size_t count = 0;
  in >> heading >> std::quoted(manifest.url) >> manifest.saved_at >> count;
  if (!in || heading != kManifestHeading) {
    return std::nullopt;
  }
  for (size_t index = 0; index < count; ++index) {
    std::string key;
    StoredFile file;
    in >> key >> file.name >> file.byte_count >> std::quoted(file.version) >> file.validator;
    if (!in || !is_id(file.name)) {
      return std::nullopt;
    }
    manifest.files.emplace(std::move(key), std::move(file));
  }
  return manifest;
}

void write_manifest(const fs::path& path, const Manifest& manifest) {
  const fs::path draft = path.parent_path() / random_id();
  std::ofstream out(draft, std::ios::binary);
  out.imbue(std::locale::classic());
  out << kManifestHeading << '\n'
      << std::quoted(manifest.url) << ' ' << manifest.saved_at << ' ' << manifest.files.size()
      << '\n';
  for (const auto& [key, file] : manifest.files) {
    out << key << ' ' << file.name << ' ' << file.byte_count << ' ' << std::quoted(file.version)
        << ' ' << file.validator << '\n';
  }
  out.close();
  require_written(draft, out);
  sync_to_disk(draft);
  std::error_code error;
  fs::rename(draft, path, error);
  require_written(path, error);
  sync_to_disk(path.parent_path());
}

}  // namespace tenon::http
