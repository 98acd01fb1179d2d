// An application, as written for release 1, which prints what application.txt holds.
// Usage: application PLUGIN_FOLDER SHELF_FOLDER, where the shelf has a file three.weights.
#include <array>
#include <iostream>

#include "tenon/files.hpp"
#include "tenon/graph.hpp"
#include "tenon/top_k.hpp"

namespace {

void print(const char* label, const tenon::TensorView& tensor) {
  std::cout << label << ':';
  for (const float element : tensor.elements<const float>()) {
    std::cout << ' ' << element;
  }
  std::cout << '\n';
}

void describe(const tenon::Model& model) {
  const tenon::Port& input = model.inputs().at(0);
  std::cout << "input: " << input.name << ' ' << name_of(input.dtype) << ' ' << input.dims.at(0)
            << "\nauthor: " << model.metadata().at("author") << '\n';
  for (const tenon_placement& node : model.placement()) {
    std::cout << "placed: " << node.op << " on " << node.backend << '\n';
  }
}

void run_in_every_way(const tenon::Model& model) {
  tenon::Session session(model);
  std::array x{3.0F, 1.0F, -5.0F};
  session.set_input("x", tenon::Value::wrap(x, {3}));
  session.set_profiling(true);
  session.run({"y"});
  print("run", session.output_view("y"));
  std::cout << "best: " << tenon::largest(session.output_view(0).elements<const float>()).front()
            << "\nlast kernel: " << session.timings().back().backend
            << "\nhas bound: " << (session.counters().binds > 0) << '\n';

  session.set_input("x", session.output("y"));
  session.submit();
  session.wait();
  print("fed back", session.output_view("y"));

  session.trim();
  const tenon::Value target = tenon::Value::allocate(tenon::DType::kFloat32, {3});
  session.set_output("y", target);
  const std::span view = session.input_view("x").elements<float>();
  std::fill(view.begin(), view.end(), 0.0F);
  session.run_async([&](const std::exception_ptr& failure) {
    print(failure ? "failed" : "asynchronous", target.view());
  });
  session.wait();
}

void build_save_and_load(const tenon::Runtime& runtime, const std::string& folder) {
  tenon::Builder builder(runtime);
  const tenon_id input = builder.input("x", tenon::DType::kFloat32, {"n"});
  builder.set_outputs({{"y", builder.add("LeakyRelu", {input}, {{"alpha", 0.5}})}});
  builder.save(folder);
  tenon::Session session(runtime.load(folder));
  std::array x{-4.0F, 4.0F};
  session.set_input(0, tenon::Value::wrap(x, {2}));
  session.run();
  print("built", session.output_view(0));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string shelf = argv[2];
  tenon::Options options{{"runtime.backends", "negating, cpu"}, {"shelf.folder", shelf}};
  options.ignore_environment().add_plugin_dir(argv[1]).set("cpu.threads", 1);
  const tenon::Runtime runtime(options);

  const tenon::Model model = runtime.load("shelf://host/three.weights");
  describe(model);
  run_in_every_way(model);
  build_save_and_load(runtime, shelf + "/built");
  std::cout << "fetched: " << tenon::fetch(runtime, "shelf://host/three.weights").bytes().size()
            << " bytes\n";
  try {
    runtime.load(shelf + "/absent.onnx");
  } catch (const tenon::Error& error) {
    std::cout << "error code: " << error.code() << '\n';
  }
}
