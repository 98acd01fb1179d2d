// A file on its way in, which a later process can finish if this one does not.
#pragma once

#include <fstream>
#include <memory>
#include <string>
#include <string_view>

#include "disk.hpp"
#include "validator.hpp"

namespace tenon::http {

inline constexpr const char* kPartExtension = ".part";
inline constexpr const char* kResumeExtension = ".resume";

class PartialFile {
 public:
  /// Takes over what was left under `key`. If somebody is at work on that, it starts its own.
  PartialFile(const fs::path& folder, const std::string& key);
  /// Leaves the bytes behind if they can be resumed.
  ~PartialFile();

  uint64_t size() const { return size_; }
  const Validator& validator() const { return validator_; }
  bool can_resume() const { return size_ > 0 && !validator_.for_range().empty(); }
  /// Whether some of the bytes are an earlier load's.
  bool is_inherited() const { return inherited_; }

  /// Throws WriteError if a file of this size would leave the disk all but full.
  void require_room_for(uint64_t byte_count);
  void discard();
  /// Starts again from the first byte, of the file that has this validator.
  void restart(const Validator& validator);
  void append(std::string_view bytes);
  /// Gives the complete file its name in the folder, a new id.
  std::string finish();

 private:
  void open(std::ios::openmode mode);

  fs::path resume_path_;
  std::unique_ptr<FileLock> lock_;
  fs::path path_;
  std::ofstream out_;
  Validator validator_;
  uint64_t size_ = 0;
  uint64_t room_;
  bool inherited_ = false;
};

}  // namespace tenon::http
