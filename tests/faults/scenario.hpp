// A scenario puts one backend through one kind of trouble, and throws if anything goes wrong.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tenon/tenon.hpp"

namespace stress {

/// What the command line says.
struct Conditions {
  tenon::Options options() const;

  std::string backend;
  std::vector<std::pair<std::string, std::string>> settings;
  /// Whether to try every case where a sample of them would be quicker.
  bool thorough = false;
};

/// A static one adds itself to the program.
struct Scenario {
  Scenario(const char* scenario_name, void (*scenario_body)(const Conditions&));

  const char* name;
  void (*body)(const Conditions&);
};

inline void expect(bool condition, const std::string& complaint) {
  if (!condition) {
    throw std::logic_error(complaint);
  }
}

/// The code of the error that `action` throws, or 0.
template <class Action>
tenon_code code_of(Action action) {
  try {
    action();
    return 0;
  } catch (const tenon::Error& error) {
    return error.code();
  }
}

}  // namespace stress
