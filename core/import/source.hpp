// The bytes that a model is read from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/constant.hpp"
#include "core/import/fetcher.hpp"
#include "tenon/plugin.h"

/// A model's file, or the caller's memory, and the files that it names.
struct tenon_source {
  using Bytes = tenon::File::Bytes;

  /// `location` is empty for the caller's memory.
  tenon_source(tenon::Fetcher& fetcher, std::string location, tenon::File file)
      : fetcher_(&fetcher),
        location_(std::move(location)),
        byte_count_(file.bytes.size()),
        files_{std::move(file)} {}
  /// For a graph that comes from no file.
  tenon_source() = default;

  Bytes bytes() const { return files_.front().bytes; }
  /// Of all the files that are mapped so far.
  uint64_t byte_count() const { return byte_count_; }
  /// Maps a file that is named relative to the model, once.
  Bytes map(const tenon_file_request& request);
  /// A part of the source, whose file stays mapped while the result lives. Throws for any other
  /// memory, which would be gone by the time that it is read.
  tenon::StoredBytes stored(std::string encoding, Bytes part) const;
  /// Gives back the pages that parsing has touched.
  void release_pages() const;

 private:
  tenon::Fetcher* fetcher_ = nullptr;
  std::string location_;
  uint64_t byte_count_ = 0;
  std::vector<tenon::File> files_;
  // Many names may lead to one location.
  std::map<std::string, Bytes> by_name_;
  std::map<std::string, Bytes> by_location_;
};
