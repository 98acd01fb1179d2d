#include "tools/webnn_vectors/call.hpp"

#include <algorithm>

#include "tools/cli/text.hpp"

namespace tenon::vectors {

Call::Call(webnn::GraphBuilder& graph_builder, const Operands& operands, const Json& arguments)
    : builder(graph_builder), operands_(operands) {
  for (const Json& argument : arguments.items()) {
    if (argument.keys().size() != 1) {
      cli::bad_input("an argument must be an object with one key");
    }
    if (argument.keys().front() == "options") {
      options_ = argument.items().front();
    } else {
      positional_.push_back(&argument.items().front());
    }
  }
}

Call::Call(const Call& outer, const Json& options)
    : builder(outer.builder), operands_(outer.operands_), options_(options) {}

const Json& Call::at(size_t index) const {
  if (index >= count()) {
    cli::bad_input("argument {} is missing", index + 1);
  }
  return *positional_[index];
}

const Json* Call::take(const char* key) {
  taken_.insert(key);
  return options_[key].is_null() ? nullptr : &options_[key];
}

void Call::finish() const {
  for (const std::string& key : options_.keys()) {
    if (!taken_.contains(key)) {
      cli::bad_input("there is no option '{}'", key);
    }
  }
}

size_t Call::place_among(const std::vector<std::string>& names, const Json& value) {
  const auto found = std::find(names.begin(), names.end(), value.text());
  if (found == names.end()) {
    cli::bad_input("'{}' is none of {}", value.text(), join(names, ", "));
  }
  return found - names.begin();
}

void Call::read(const Json& json, webnn::Operand& field) const {
  if (json.is_null()) {
    return;
  }
  const auto found = operands_.find(json.text());
  if (found == operands_.end()) {
    cli::bad_input("there is no operand '{}'", json.text());
  }
  field = found->second;
}

void Call::read(const Json& json, std::vector<webnn::Operand>& field) const {
  for (const Json& item : json.items()) {
    read(item, field.emplace_back());
  }
}

void Call::read(const Json& json, std::vector<float>& field) {
  field.clear();
  for (const Json& item : json.items()) {
    field.push_back(static_cast<float>(real_of(number_of(item))));
  }
}

}  // namespace tenon::vectors
