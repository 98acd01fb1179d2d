// Classifies a picture from a file or a URL, and prints the three best classes and their scores.
// Usage: app_pictures MODEL PICTURE [PRESET]
#include <cstdio>

#include "tenon/image.hpp"
#include "tenon/top_k.hpp"

namespace {

namespace image = tenon::image;

void classify(const char* model_location, const char* picture_location,
              const image::Conversion& conversion) {
  const tenon::Runtime runtime;
  const tenon::Model model = runtime.load(model_location);
  const image::Picture picture = image::load(runtime, picture_location);

  tenon::Session session(model);
  const tenon::Port& input = model.inputs().at(0);
  const std::vector<int64_t> dims = image::dims_for(picture.size, input.dims, conversion);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (input.dims[axis] == TENON_UNKNOWN) {
      session.set_placeholder(input.dim_names[axis], dims[axis]);
    }
  }
  image::write(picture, session.input_view(0), conversion);
  session.run();

  const auto scores = session.output_view(0).elements<const float>();
  for (const size_t index : tenon::largest(scores, 3)) {
    std::printf("%zu %g\n", index, scores[index]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::fputs("usage: app_pictures MODEL PICTURE [PRESET]\n", stderr);
    return 2;
  }
  try {
    classify(argv[1], argv[2], argc == 4 ? image::preset(argv[3]) : image::Conversion());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
