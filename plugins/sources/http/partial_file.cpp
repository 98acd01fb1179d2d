#include "partial_file.hpp"

namespace tenon::http {

PartialFile::PartialFile(const fs::path& folder, const std::string& key)
    : resume_path_(folder / (key + kResumeExtension)),
      lock_(FileLock::try_exclusive(resume_path_)),
      path_(folder / (lock_ != nullptr ? key + kPartExtension : random_id())),
      room_(usable_space_in(folder)) {
  if (lock_ != nullptr && std::ifstream(resume_path_, std::ios::binary) >> validator_) {
    size_ = size_of(path_);
    inherited_ = size_ > 0;
    room_ += size_;
  }
}

PartialFile::~PartialFile() {
  out_.close();
  try {
    if (lock_ == nullptr || !can_resume()) {
      discard();
    }
  } catch (const std::bad_alloc&) {
    // The next load decides.
  }
}

void PartialFile::require_room_for(uint64_t byte_count) {
  if (byte_count > room_) {
    discard();
    throw WriteError(path_, std::make_error_code(std::errc::no_space_on_device));
  }
}

void PartialFile::discard() {
  out_.close();
  remove_if_possible(path_);
  size_ = 0;
  inherited_ = false;
}

void PartialFile::restart(const Validator& validator) {
  // In this order, the old bytes are never on disk beside the new validator.
  discard();
  validator_ = validator;
  if (lock_ != nullptr) {
    std::ofstream record(resume_path_, std::ios::binary);
    record << validator << std::flush;
    require_written(resume_path_, record);
  }
  open(std::ios::trunc);
}

void PartialFile::open(std::ios::openmode mode) {
  out_.open(path_, std::ios::binary | mode);
  require_written(path_, out_);
}

void PartialFile::append(std::string_view bytes) {
  if (!out_.is_open()) {
    open(std::ios::app);
  }
  out_.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush();
  // A file that has filled the disk is not worth keeping.
  size_ = out_ ? size_ + bytes.size() : 0;
  require_written(path_, out_);
}

std::string PartialFile::finish() {
  size_ = 0;
  if (out_.is_open()) {
    out_.close();
    require_written(path_, out_);
  }
  std::string name = random_id();
  std::error_code error;
  fs::rename(path_, path_.parent_path() / name, error);
  require_written(path_, error);
  return name;
}

}  // namespace tenon::http
