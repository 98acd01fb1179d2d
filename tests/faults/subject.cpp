#include "tests/faults/subject.hpp"

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "tests/faults/scenario.hpp"

namespace stress {
namespace {

constexpr int64_t kWidth = 16;

/// A message of onnx.proto, built field by field.
class Message {
 public:
  Message& add(uint32_t field, int64_t number) {
    protozero::pbf_writer(bytes_).add_int64(field, number);
    return *this;
  }
  Message& add(uint32_t field, std::string_view bytes) {
    protozero::pbf_writer(bytes_).add_bytes(field, bytes.data(), bytes.size());
    return *this;
  }
  Message& add(uint32_t field, const Message& inner) { return add(field, inner.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

using Names = std::initializer_list<const char*>;

Message node(const char* op, Names inputs, const char* output) {
  enum { kInput = 1, kOutput = 2, kOp = 4 };
  Message message;
  for (const char* input : inputs) {
    message.add(kInput, input);
  }
  return message.add(kOutput, output).add(kOp, op);
}

/// A scalar, or for float32 a matrix of `n` rows.
Message port(const char* name, tenon_dtype dtype) {
  enum {
    kName = 1,
    kType = 2,
    kTensor = 1,
    kDtype = 1,
    kShape = 2,
    kDim = 1,
    kSize = 1,
    kSign = 2
  };
  Message shape;
  if (dtype == TENON_FLOAT32) {
    shape.add(kDim, Message().add(kSign, "n")).add(kDim, Message().add(kSize, kWidth));
  }
  const Message tensor = Message().add(kDtype, dtype).add(kShape, shape);
  return Message().add(kName, name).add(kType, Message().add(kTensor, tensor));
}

Message weight(const char* name, std::initializer_list<int64_t> dims,
               const std::vector<float>& elements) {
  enum { kDims = 1, kDtype = 2, kName = 8, kRawData = 9 };
  Message message;
  for (const int64_t size : dims) {
    message.add(kDims, size);
  }
  const std::string_view raw(reinterpret_cast<const char*>(elements.data()),
                             elements.size() * sizeof(float));
  return message.add(kDtype, TENON_FLOAT32).add(kName, name).add(kRawData, raw);
}

/// It doubles a row, and turns it one place to the left.
std::vector<float> turning_matrix() {
  std::vector<float> matrix(kWidth * kWidth);
  for (int64_t column = 0; column < kWidth; ++column) {
    matrix[(column + 1) % kWidth * kWidth + column] = 2;
  }
  return matrix;
}

Message subject_graph() {
  enum { kNode = 1, kWeight = 5, kInput = 11, kOutput = 12 };
  enum { kAttribute = 5, kName = 1, kGraph = 6, kType = 20, kGraphType = 5 };
  const Message body = Message()
                           .add(kNode, node("Add", {"sum", "one"}, "next"))
                           .add(kWeight, weight("one", {}, {1}))
                           .add(kInput, port("trip", TENON_INT64))
                           .add(kInput, port("going", TENON_BOOL))
                           .add(kInput, port("sum", TENON_FLOAT32))
                           .add(kOutput, port("going", TENON_BOOL))
                           .add(kOutput, port("next", TENON_FLOAT32));
  const Message attribute = Message().add(kName, "body").add(kGraph, body).add(kType, kGraphType);
  return Message()
      .add(kNode, node("MatMul", {"x", "W"}, "product"))
      .add(kNode, node("Relu", {"product"}, "start"))
      .add(kNode, node("Loop", {"trips", "", "start"}, "y").add(kAttribute, attribute))
      .add(kWeight, weight("W", {kWidth, kWidth}, turning_matrix()))
      .add(kInput, port("trips", TENON_INT64))
      .add(kInput, port("x", TENON_FLOAT32))
      .add(kOutput, port("y", TENON_FLOAT32));
}

}  // namespace

std::span<const std::byte> subject_file() {
  enum { kIrVersion = 1, kGraph = 7, kOpset = 8, kVersion = 2 };
  // Never freed: some scenarios leave threads running.
  static const auto* const model = new Message(Message()
                                                   .add(kIrVersion, 10)
                                                   .add(kGraph, subject_graph())
                                                   .add(kOpset, Message().add(kVersion, 21)));
  return std::as_bytes(std::span(model->bytes()));
}

Problem::Problem(int64_t rows, int64_t seed, int64_t trips)
    : trips_(trips), dims_{rows, kWidth}, elements_(rows * kWidth) {
  for (int64_t index = 0; index < std::ssize(elements_); ++index) {
    elements_[index] = static_cast<float>((7 * index + seed) % 101 - 30);
  }
}

void Problem::feed(tenon::Session& session) const {
  session.set_placeholder("n", dims_[0]);
  session.input_view(kTripsInput).elements<int64_t>()[0] = trips_;
  std::copy(elements_.begin(), elements_.end(),
            session.input_view(kRowsInput).elements<float>().begin());
}

void Problem::check(const tenon::TensorView& answer) const {
  const std::span actual = answer.elements<const float>();
  expect(actual.size() == elements_.size(), "the answer has the wrong size");
  for (size_t index = 0; index < actual.size(); ++index) {
    const float neighbour = elements_[index - index % kWidth + (index + 1) % kWidth];
    if (actual[index] != std::max(2 * neighbour, 0.0F) + static_cast<float>(trips_)) {
      throw std::logic_error("element " + std::to_string(index) + " of the answer is wrong");
    }
  }
}

void Problem::solve(tenon::Session& session) const {
  feed(session);
  session.run();
  check(session.output_view(0));
}

}  // namespace stress
