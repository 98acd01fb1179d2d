// A digest of all that a compiled partition depends on. Names are left out: they change nothing.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/plan/partition_view.hpp"

namespace tenon {
namespace {

class Digest {
 public:
  Digest() { XXH3_128bits_reset(&state_); }

  void add(int64_t number) { XXH3_128bits_update(&state_, &number, sizeof(number)); }
  void add_bytes(const void* bytes, size_t count) {
    add(static_cast<int64_t>(count));
    XXH3_128bits_update(&state_, bytes, count);
  }
  void add_text(std::string_view text) { add_bytes(text.data(), text.size()); }

  void add_tensor(const TensorView& tensor) {
    add(tensor.raw().dtype);
    add_bytes(tensor.dims().data(), tensor.dims().size_bytes());
    add_bytes(tensor.data(), tensor.bytes());
  }

  void add_indices(const tenon_operand* const* operands, size_t count) {
    add(static_cast<int64_t>(count));
    for (const tenon_operand* operand : std::span(operands, count)) {
      add(operand != nullptr ? int64_t{operand->index} : -1);
    }
  }

  void add_operand(const tenon_operand& operand) {
    add(operand.dtype);
    add(operand.rank);
    add_bytes(operand.dims, std::max(operand.rank, 0) * sizeof(int64_t));
    add_bytes(operand.typical_dims, std::max(operand.rank, 0) * sizeof(int64_t));
    add(operand.constant != nullptr ? 1 : 0);
    if (operand.constant != nullptr) {
      if (!operand.constant->source) {
        fail(TENON_ERROR_INTERNAL, "a partition has a fingerprint only while it is compiled");
      }
      add_tensor(operand.constant->source->load().view());
    }
  }

  void add_attribute(const tenon_attribute& attribute) {
    add_text(attribute.name);
    add(static_cast<int64_t>(attribute.count));
    switch (attribute.type) {
      case TENON_ATTRIBUTE_INT:
      case TENON_ATTRIBUTE_INTS:
        return add_bytes(attribute.data, attribute.count * sizeof(int64_t));
      case TENON_ATTRIBUTE_FLOAT:
      case TENON_ATTRIBUTE_FLOATS:
        return add_bytes(attribute.data, attribute.count * sizeof(float));
      case TENON_ATTRIBUTE_TENSOR:
        return add_tensor(*static_cast<const tenon_tensor*>(attribute.data));
      default:
        for (size_t index = 0; index < attribute.count; ++index) {
          add_text(static_cast<const char* const*>(attribute.data)[index]);
        }
    }
  }

  void add_node(const tenon_node& node) {
    add_text(node.domain);
    add_text(node.op);
    add_indices(node.inputs, node.input_count);
    add_indices(node.outputs, node.output_count);
    add(static_cast<int64_t>(node.attribute_count));
    for (const tenon_attribute* attribute : std::span(node.attributes, node.attribute_count)) {
      add_attribute(*attribute);
    }
  }

  std::string text() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  XXH3_state_t state_{};
};

tenon_error* TENON_CALL partition_fingerprint(const tenon_partition* partition, char* text) {
  return guarded([&] {
    Digest digest;
    digest.add_indices(partition->inputs, partition->input_count);
    digest.add_indices(partition->outputs, partition->output_count);
    for (const tenon_node* node : std::span(partition->nodes, partition->node_count)) {
      digest.add_node(*node);
    }
    for (const tenon_operand* operand : std::span(partition->operands, partition->operand_count)) {
      digest.add_operand(*operand);
    }
    std::memcpy(text, digest.text().c_str(), TENON_FINGERPRINT_SIZE);
  });
}

}  // namespace

void add_fingerprint_call(tenon_host& host) {
  host.partition_fingerprint = partition_fingerprint;
}

}  // namespace tenon
