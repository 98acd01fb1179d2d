// Outputs as picture files.
#pragma once

#include <string>
#include <vector>

#include "tenon/common.hpp"
#include "tools/cli/arguments.hpp"

namespace tenon::cli {

class PictureWriter {
 public:
  /// Refuses a bad --output-range.
  explicit PictureWriter(const Arguments& arguments);

  /// Writes STEM.png or STEM.jpg, or STEM_K for each item of a batch, and gives the paths. Gives
  /// none for a tensor that is not shaped like a picture.
  std::vector<std::string> write(const TensorView& tensor, const std::string& stem) const;

 private:
  bool is_png_;
  std::string range_;
  std::map<std::string, std::string> input_options_;
};

}  // namespace tenon::cli
