// The surroundings of the manual's C++ blocks; see test_native_examples.py. A function with no
// parameters is run, in the folder of conftest.py. One that has some is only compiled.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <source_location>
#include <sstream>
#include <stdexcept>

#include "tenon/files.hpp"
#include "tenon/graph.hpp"
#include "tenon/image.hpp"
#include "tenon/plugin.hpp"
#include "tenon/top_k.hpp"
#include "tenon/webnn.hpp"

extern "C" tenon_model* load_in_c(tenon_runtime* runtime);

namespace tenon::plugin {
// EXAMPLE writing-plugins.md: struct Assets
}  // namespace tenon::plugin

TENON_PLUGIN("1.0", tenon::plugin::Assets)

namespace {

constexpr size_t kClasses = 1000;
constexpr size_t kStateLength = 256;

void expect(bool holds, std::source_location place = std::source_location::current()) {
  if (!holds) {
    throw std::logic_error("not as expected in line " + std::to_string(place.line()));
  }
}

float first_element(const tenon::TensorView& tensor) {
  return tensor.elements<const float>().front();
}

std::string contents_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void readme() {
  std::vector<float> pixels(3 * 224 * 224);
  // EXAMPLE README.md: tenon::Session
  expect(logits.size() == kClasses);
}

void first_program() {
  // EXAMPLE api.md: std::vector<float> pixels
  expect(logits.size() == kClasses);
}

void options_and_the_log() {
  // EXAMPLE api.md: options.set_log
  expect(model.inputs().front().dims.front() == 1);
}

void two_ways_to_give_an_input() {
  tenon::Session session(tenon::Runtime().load("tokens.onnx"));
  std::vector<int64_t> ids(128);
  // EXAMPLE api.md: session.input_view("ids")
  std::ranges::fill(view, 7);
  session.run();
  expect(session.output_view(0).elements<const int64_t>().back() == -7);
}

void state_between_runs() {
  tenon::Session session(tenon::Runtime().load("cached.onnx"));
  std::vector<float> ones(kStateLength, 1);
  session.set_input("past", tenon::Value::wrap(ones, {1, kStateLength}));
  // EXAMPLE api.md: session.output("present")
  session.run();
  expect(first_element(session.output_view("present")) == 4);
}

void keeping_a_gpu_busy() {
  const tenon::Runtime runtime;
  tenon::Session session(runtime.load("counter.onnx", {{"runtime.backends", "vulkan"}}));
  const std::vector<float> zeros(kStateLength);
  // EXAMPLE api.md: session.submit()
  expect(first_element(state.view()) == 10);
}

void running_in_the_background() {
  tenon::Session session(tenon::Runtime().load("model.onnx"));
  std::vector<float> pixels(3 * 224 * 224);
  session.set_input("image", tenon::Value::wrap(pixels, {1, 3, 224, 224}));
  // EXAMPLE api.md: session.run_async
  expect(session.output_view("logits").size() == kClasses);
}

void building_a_model() {
  const tenon::Runtime runtime;
  // EXAMPLE api.md: tenon::Builder
  expect(model.outputs().front().dim_names.front() == "batch");
}

void errors_in_c() {
  const tenon::Runtime runtime;
  tenon_model* model = load_in_c(runtime.raw());
  expect(model != nullptr);
  tenon_model_destroy(model);
}

void reading_from_an_archive() {
  const tenon::Runtime runtime;
  const struct {
    bool contains(const std::string& name) const { return name == "models/detector"; }
    std::string read(const std::string& /*name*/) const { return contents_of("model.onnx"); }
  } archive;
  const auto decrypt = [](std::string bytes) { return bytes; };
  // EXAMPLE loading.md: tenon::set_reader
  expect(model.outputs().front().name == "logits");
}

void a_source() {
  tenon::Options options{{"assets.root", "."}};
  const tenon::Runtime runtime(options.add_plugin(tenon_plugin_entry));
  expect(runtime.load("asset://case/model.onnx").outputs().front().name == "logits");
}

void classifying_a_picture() {
  const tenon::Runtime runtime;
  tenon::Session session(runtime.load("model.onnx"));
  // EXAMPLE pictures.md: tenon::largest
  expect(best.size() == 5);
}

void frames() {
  namespace image = tenon::image;
  const int width = 6;
  const int height = 4;
  const int stride = 32;
  const std::vector<uint8_t> memory(2048 * 1080, 128);
  const uint8_t* pixels = memory.data();
  const uint8_t* luma = memory.data();
  const uint8_t* chroma = memory.data();
  // EXAMPLE pictures.md: image::Frame camera
  expect(image::resize(window, {2, 2}).size.width == 2);
  expect(image::resize(camera, {2, 2}).size.width == 2);
}

void a_mask_for_a_picture() {
  namespace image = tenon::image;
  const tenon::Runtime runtime;
  tenon::Session session(runtime.load("style.onnx"));
  const image::Picture photo = image::load(runtime, "cat.jpg");
  // EXAMPLE pictures.md: image::encode_png
  expect(image::decode(png).size.width == photo.size.width);
}

void webnn_graph() {
  const std::vector<float> weights{0, 0, 0, 0, 2, 0, 0, 0, 0};
  const std::vector<float> pixels(9, 1);
  // EXAMPLE webnn-api.md: context.compute
  expect(edges == std::vector<float>(9, 2));
  // EXAMPLE webnn-api.md: context.dispatch
  expect(result == std::vector<float>(9, 4));
}

// The tests of the two backends run such code with a device and a context.
void sharing_a_device(VkInstance instance, VkPhysicalDevice physical, VkDevice device,
                      VkDeviceCreateInfo device_info, VkQueue queue, uint32_t family,
                      tenon_vulkan_image frame, tenon_vulkan_buffer scores, VkSemaphore timeline) {
  // EXAMPLE interop.md: tenon_vulkan_device
}

void sharing_a_context(uint32_t texture_name, uint32_t buffer_name) {
  // EXAMPLE interop.md: tenon_opengl_context
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> examples{
#include "examples.inc"
  };
  examples.at(argv[1])();
}
