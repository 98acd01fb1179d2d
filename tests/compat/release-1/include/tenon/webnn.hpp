// The W3C Web Neural Network API for C++20. Link Tenon::webnn.
//
//   namespace webnn = tenon::webnn;
//   webnn::Context context({.device_type = webnn::DeviceType::kGpu});
//   webnn::GraphBuilder builder(context);
//   webnn::Operand x = builder.input("x", {tenon::DType::kFloat32, {1, 3, 8, 8}});
//   webnn::Operand y = builder.max_pool2d(builder.relu(x), {.window_dimensions = {2, 2}});
//   webnn::Graph graph = builder.build({{"y", y}});
//   context.compute(graph, {{"x", pixels}}, {{"y", result}});
//
// Names are the specification's, in snake_case. Every failure is a tenon::Error.
#pragma once

#include "tenon/webnn/builder.hpp"
#include "tenon/webnn/context.hpp"
