// What a configuration key may hold.
#pragma once

#include <boost/describe/enum.hpp>
#include <string>
#include <vector>

#include "sdk/support/config_file.hpp"

namespace tenon {

// An enum class whose values Boost.JSON can write by name.
BOOST_DEFINE_ENUM_CLASS(KeyType, kText, kFlag, kCount, kChoice, kList, kPath, kPathList, kLocation,
                        kSize)

/// As a runtime's description has it.
const char* name_of(KeyType type);

/// A key that the core or a plugin declares.
struct KeySpec {
  std::string key;
  KeyType type = KeyType::kText;
  std::string default_value = {};
  std::vector<std::string> choices = {};
  std::string help = {};
};

/// The setting's values in their one plain form ("true", "42", an absolute path), or an error.
std::vector<std::string> checked_values(const KeySpec& spec, const Setting& setting);

}  // namespace tenon
