// Builds an edge detector with tenon::webnn, and runs it in both ways. Usage: webnn_cpp [gpu]
#include <cstdio>
#include <string_view>
#include <tenon/webnn.hpp>

namespace webnn = tenon::webnn;
using tenon::DType;

webnn::Graph edge_detector(const webnn::Context& context) {
  const std::vector<float> laplacian{0, -1, 0, -1, 4, -1, 0, -1, 0};
  webnn::GraphBuilder builder(context);
  const webnn::Operand image = builder.input("image", {DType::kFloat32, {1, 1, 3, 3}});
  const webnn::Operand filter = builder.constant({DType::kFloat32, {1, 1, 3, 3}}, laplacian);
  const webnn::Operand response = builder.conv2d(image, filter, {.padding = {1, 1, 1, 1}});
  return builder.build({{"edges", builder.relu(response)}});
}

int main(int argc, char** argv) try {
  const bool wants_gpu = argc > 1 && std::string_view(argv[1]) == "gpu";
  const webnn::Context context(
      {.device_type = wants_gpu ? webnn::DeviceType::kGpu : webnn::DeviceType::kCpu});
  const webnn::Graph graph = edge_detector(context);
  const std::vector<float> dot{0, 0, 0, 0, 1, 0, 0, 0, 0};

  // From the host to the host.
  std::vector<float> edges(dot.size());
  context.compute(graph, {{"image", dot}}, {{"edges", edges}});

  // Twice over, with the picture between the two runs left on the device.
  const webnn::TensorDescriptor picture{.shape = {1, 1, 3, 3}, .readable = true, .writable = true};
  const webnn::Tensor first = context.create_tensor(picture);
  const webnn::Tensor second = context.create_tensor(picture);
  context.write_tensor(first, dot);
  context.dispatch(graph, {{"image", first}}, {{"edges", second}});
  context.dispatch(graph, {{"image", second}}, {{"edges", first}});
  const std::vector<float> twice = context.read_tensor<float>(first);

  std::printf("on %s: once %g, twice %g\n", context.backend().c_str(), edges[4], twice[4]);
  return 0;
} catch (const tenon::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
