// The bytes that a model is read from.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "core/graph/constant.hpp"
#include "core/platform/mapped_file.hpp"

/// A model's file, or the caller's memory, and the files that it names.
struct tenon_source {
  using Bytes = std::span<const std::byte>;

  explicit tenon_source(std::string path);
  explicit tenon_source(Bytes memory) : bytes_(memory) {}

  Bytes bytes() const { return bytes_; }
  /// Maps a file that is named relative to the model, once.
  Bytes map(const std::string& name);
  /// A part of the source, whose file stays mapped while the result lives. Throws for any other
  /// memory, which would be gone by the time that it is read.
  tenon::StoredBytes stored(std::string encoding, Bytes part) const;
  /// Gives back the pages that parsing has touched.
  void release_pages() const;

 private:
  std::string path_;
  Bytes bytes_;
  std::map<std::string, Bytes> named_;
  /// By their first bytes.
  std::map<const std::byte*, std::shared_ptr<const tenon::MappedFile>> files_;
};
