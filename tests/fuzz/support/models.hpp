// Loads an input as a model's files, through the public API.
#pragma once

#include <string>
#include <string_view>

#include "tenon/files.hpp"
#include "tests/fuzz/support/harness.hpp"
#include "tests/fuzz/support/mutators.hpp"
#include "tests/fuzz/support/runtime.hpp"

namespace tenon::fuzz {

class ModelFiles {
 public:
  /// `main_name` chooses the format. Any other name reads what follows kFileSeparator.
  explicit ModelFiles(std::string main_name, Options options = runtime_options())
      : main_name_(std::move(main_name)), runtime_(with_reader(options)) {}

  void load_model(std::string_view input) {
    input_ = input;
    accepts([this] { runtime_.load(main_name_).describe(); });
  }

  void load_value(std::string_view input, tenon_kind kind, bool optional) {
    input_ = input;
    accepts([&] { runtime_.load_value(main_name_, kind, optional); });
  }

 private:
  const Options& with_reader(Options& options) {
    set_reader(options, [this](const std::string& name) { return read(name); });
    return options;
  }

  /// Each is a copy of just its own size, so that the sanitizer sees a read past its end.
  std::optional<Contents> read(const std::string& name) const {
    const size_t end = input_.find(kFileSeparator);
    if (name != main_name_ && end == std::string_view::npos) {
      return std::nullopt;
    }
    const auto bytes = std::as_bytes(std::span(
        name == main_name_ ? input_.substr(0, end) : input_.substr(end + kFileSeparator.size())));
    return std::vector(bytes.begin(), bytes.end());
  }

  std::string main_name_;
  std::string_view input_;
  Runtime runtime_;
};

}  // namespace tenon::fuzz
