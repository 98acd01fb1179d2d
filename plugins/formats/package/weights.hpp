// Stores a model's constants in weights.bin, each once and in the encoding that suits it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "checksum.hpp"
#include "folder.hpp"
#include "package.hpp"

namespace tenon::package {

class WeightWriter {
 public:
  WeightWriter(const plugin::Export& model, const NewFile& file) : model_(model), file_(file) {}

  /// Its record for graph.json. Only a constant that has a channel axis may be lossy.
  json::object add(plugin::Operand constant, std::optional<int32_t> channel_axis);
  /// The record of the whole file.
  json::object file_json(const std::string& name) const;
  /// Logs why some weights are not in the encoding that was asked for.
  void warn_of_refusals() const;

 private:
  std::optional<std::vector<std::byte>> encoded(plugin::Operand constant,
                                                const TensorView& elements, int32_t channel_axis);
  void append(Bytes bytes);

  const plugin::Export& model_;
  const NewFile& file_;
  RunningChecksum checksum_;
  uint64_t size_ = 0;
  uint64_t decoded_size_ = 0;
  /// By checksum.
  std::map<std::string, uint64_t> offsets_;
  /// The names of the weights, by the encoder's reason.
  std::map<std::string, std::vector<std::string>> refusals_;
};

}  // namespace tenon::package
