// Tenon's application API for C++20: tenon.h with ownership, names and exceptions.
//
//   tenon::Runtime runtime;
//   tenon::Model model = runtime.load("model.onnx");
//   tenon::Session session(model);
//   session.set_input("image", tenon::Value::wrap(pixels, {1, 3, 224, 224}));
//   session.run();
//   std::span<const float> logits = session.output_view("logits").elements<const float>();
//
// Every failure is a tenon::Error. Objects may be destroyed in any order. Copies of a Runtime or a
// Model share one handle and may be used by many threads; the other classes serve one at a time.
#pragma once

#include <string_view>

#include "tenon/api/runtime.hpp"
#include "tenon/api/session.hpp"

namespace tenon {
inline namespace api {

inline std::string_view version() {
  return tenon_version();
}

}  // namespace api
}  // namespace tenon
