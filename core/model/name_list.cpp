#include "core/model/name_list.hpp"

#include "core/base/error.hpp"
#include "sdk/support/text.hpp"

namespace tenon {

void NameList::add(const std::string& name) {
  places_.emplace(name, names_.size());
  names_.push_back(name);
}

size_t NameList::find(std::string_view name) const {
  const auto found = places_.find(name);
  if (found == places_.end()) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the model has no {} '{}'; it has {}", what_, name,
         names_.empty() ? "none" : join(names_, ", "));
  }
  return found->second;
}

}  // namespace tenon
