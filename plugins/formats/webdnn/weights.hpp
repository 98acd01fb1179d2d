// The weight file: a descriptor's constants, one after another.
#pragma once

#include <map>

#include "webdnn.hpp"

namespace tenon::webdnn {

class Weights {
 public:
  /// `usual_name` is for a descriptor that has been renamed, or lies in memory.
  Weights(const Field& descriptor, const plugin::Import& file, Limits& limits,
          const char* usual_name);

  /// `offset` counts elements of the whole decoded file.
  tenon_id add_constant(const std::string& name, int64_t offset, std::span<const int64_t> dims);
  /// Throws if the file goes on past the last constant, as another descriptor's would.
  void require_all_used() const;

 private:
  struct Block {
    Bytes bytes;
    int64_t count = 0;
  };

  void open();
  void index_blocks();

  const plugin::Import& file_;
  Limits& limits_;
  std::string path_;
  std::string version_;
  const char* encoding_;
  bool is_open_ = false;
  Bytes bytes_;
  std::map<int64_t, Block> blocks_;  // of `eightbit`, by offset
  int64_t count_ = 0;
  int64_t used_ = 0;
};

}  // namespace tenon::webdnn
