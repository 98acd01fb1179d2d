// Two kernels, one of which reads what the other wrote, on regions of one buffer. All numbers are
// small and whole, so every device must get exactly the same bits.
#include "gpu/self_test.hpp"

#include <fmt/core.h>

#include <random>

#include "gpu/glsl.hpp"
#include "gpu/kernel.hpp"
#include "gpu/tensor.hpp"

namespace tenon::gpu {
namespace {

class KnownAnswerTest {
 public:
  explicit KnownAnswerTest(Device& device)
      : spacing_(round_up(kMatrixBytes, device.limits().offset_alignment)),
        memory_(device.allocate(kMatrixCount * spacing_)),
        queue_(device.create_queue()),
        recording_(queue_->record(dispatches(device), false)) {}

  /// Each round submits the same recording, with other inputs.
  void run_round() {
    const Matrix left = random_matrix();
    const Matrix right = random_matrix();
    queue_->upload(std::as_bytes(std::span(left)), *memory_, region(kLeft).offset);
    queue_->upload(std::as_bytes(std::span(right)), *memory_, region(kRight).offset);
    queue_->submit(*recording_);

    const Matrix product = product_of(left, right);
    compare("a matrix product", kProduct, product);
    compare("integer arithmetic", kDigest, digest_of(product));
  }

 private:
  using Matrix = std::vector<float>;
  enum Place { kLeft, kRight, kProduct, kDigest, kMatrixCount };

  static constexpr uint32_t kSize = 32;
  static constexpr uint32_t kTile = 16;
  static constexpr uint32_t kElements = kSize * kSize;
  static constexpr uint32_t kQuads = kElements / 4;
  static constexpr uint32_t kMatrixBytes = kElements * sizeof(float);
  static constexpr uint32_t kDigestThreads = 64;
  static constexpr uint32_t kFactor = 2654435761;

  static Shader shader_of(const KernelSpec& spec) {
    return {spec.name, spec.source(), spec.binding_count()};
  }

  /// The grid and every buffer start at 0.
  static std::vector<uint32_t> constants_of(const KernelSpec& spec,
                                            std::initializer_list<uint32_t> parameters) {
    std::vector<uint32_t> words(spec.parameter_words() - parameters.size());
    words.insert(words.end(), parameters);
    return words;
  }

  static Matrix product_of(const Matrix& left, const Matrix& right) {
    Matrix product(kElements);
    for (uint32_t at = 0; at < kElements; ++at) {
      for (uint32_t term = 0; term < kSize; ++term) {
        product[at] += left[at / kSize * kSize + term] * right[term * kSize + at % kSize];
      }
    }
    return product;
  }

  static std::vector<uint32_t> digest_of(const Matrix& matrix) {
    const auto bits = [&](uint32_t quad, uint32_t lane) {
      const auto whole = static_cast<int32_t>(matrix[(kQuads - 1 - quad) * 4 + lane % 4]);
      return static_cast<uint32_t>(whole) * kFactor + quad;
    };
    std::vector<uint32_t> digest(kElements);
    for (uint32_t at = 0; at < kElements; ++at) {
      digest[at] = bits(at / 4, at) ^ (bits(at / 4, at + 1) >> 7);
    }
    return digest;
  }

  Region region(Place place) const { return {memory_.get(), place * spacing_, kMatrixBytes}; }

  std::vector<Dispatch> dispatches(Device& device) const {
    const KernelSpec product{.name = "self_test_product",
                             .buffers = {writes("y"), reads("a"), reads("b")},
                             .parameters = {{"uint", "size"}},
                             .config = {{"TILE", kTile}},
                             .workgroup = {kTile, kTile, 1},
                             .body = glsl("self_test_product")};
    const KernelSpec digest{.name = "self_test_digest",
                            .buffers = {writes("y", "uvec4"), reads("x", "vec4")},
                            .parameters = {{"uint", "count"}, {"uint", "factor"}},
                            .workgroup = {kDigestThreads, 1, 1},
                            .body = glsl("self_test_digest")};
    const auto pipelines = device.build(std::array{shader_of(product), shader_of(digest)});
    return {{pipelines[0],
             {{region(kProduct), true}, {region(kLeft)}, {region(kRight)}},
             constants_of(product, {kSize}),
             {kSize / kTile, kSize / kTile, 1}},
            {pipelines[1],
             {{region(kDigest), true}, {region(kProduct)}},
             constants_of(digest, {kQuads, kFactor}),
             {kQuads / kDigestThreads, 1, 1}}};
  }

  Matrix random_matrix() {
    std::uniform_int_distribution<int> whole(-99, 99);
    Matrix matrix(kElements);
    for (float& element : matrix) {
      element = static_cast<float>(whole(random_));
    }
    return matrix;
  }

  template <class Element>
  void compare(const char* subject, Place place, const std::vector<Element>& expected) {
    std::vector<Element> actual(kElements);
    queue_->download(*memory_, region(place).offset, std::as_writable_bytes(std::span(actual)));
    for (uint32_t at = 0; at < kElements; ++at) {
      if (actual[at] != expected[at]) {
        throw Error(TENON_ERROR_UNSUPPORTED,
                    fmt::format("it gets {} wrong: element {} is {}, not {}", subject, at,
                                actual[at], expected[at]));
      }
    }
  }

  uint64_t spacing_;
  std::shared_ptr<Buffer> memory_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Recording> recording_;
  std::minstd_rand random_;
};

}  // namespace

void check_known_answers(Device& device) {
  KnownAnswerTest test(device);
  test.run_round();
  test.run_round();
}

}  // namespace tenon::gpu
