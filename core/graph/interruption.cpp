#include "core/graph/interruption.hpp"

#include <utility>

namespace tenon {
namespace {

thread_local const std::function<void()>* interruption_check = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(interruption_check, &check_)) {}

InterruptionScope::~InterruptionScope() {
  interruption_check = outer_;
}

void allow_interruption() {
  if (interruption_check != nullptr) {
    (*interruption_check)();
  }
}

}  // namespace tenon
