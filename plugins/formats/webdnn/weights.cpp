#include "weights.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>

namespace tenon::webdnn {
namespace {

constexpr std::string_view kRaw = "raw";

struct BlockHeader {
  int32_t offset;  // WebDNN ignores it
  uint32_t body_bytes;
  float scale;
  int32_t reserved;
};

/// graph_NAME.json goes with weight_NAME.bin.
std::string weights_beside(std::string_view descriptor, const char* usual_name) {
  constexpr std::string_view kStart = "graph_";
  constexpr std::string_view kEnd = ".json";
  if (!descriptor.starts_with(kStart) || !descriptor.ends_with(kEnd)) {
    return usual_name;
  }
  descriptor.remove_prefix(kStart.size());
  descriptor.remove_suffix(kEnd.size());
  return fmt::format("weight_{}.bin", descriptor);
}

/// The file does not record it. Empty unless the bytes are one zlib stream whose checksum holds.
std::optional<int64_t> inflated_length(Bytes body, Limits& limits, const std::string& path) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end_stream(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(body.data()));
  stream.avail_in = static_cast<uInt>(body.size());
  Bytef discarded[1 << 15];
  int64_t length = 0;
  int status = Z_OK;
  while (status == Z_OK) {
    stream.next_out = discarded;
    stream.avail_out = sizeof(discarded);
    status = inflate(&stream, Z_NO_FLUSH);
    limits.inflate(stream.next_out - discarded, path);
    limits.hold(stream.next_out - discarded);
    length += stream.next_out - discarded;
  }
  if (status == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  const bool is_whole = status == Z_STREAM_END && stream.avail_in == 0;
  return is_whole ? std::optional(length) : std::nullopt;
}

}  // namespace

Weights::Weights(const Field& descriptor, const plugin::Import& file, Limits& limits,
                 const char* usual_name)
    : file_(file),
      limits_(limits),
      path_(weights_beside(file.file_name(), usual_name)),
      version_(std::to_string(descriptor["converted_at"].integer())),
      encoding_(descriptor["weight_encoding"].text()) {
  if (encoding_ != kRaw && encoding_ != std::string_view("eightbit")) {
    descriptor["weight_encoding"].reject("raw or eightbit");
  }
}

void Weights::open() {
  bytes_ = file_.map(path_, 0, version_);
  is_open_ = true;
  if (encoding_ != kRaw) {
    return index_blocks();
  }
  if (bytes_.size() % sizeof(float) != 0) {
    invalid("{} ends inside a number", path_);
  }
  count_ = static_cast<int64_t>(bytes_.size() / sizeof(float));
}

/// Checking every block now, and not when it is decoded, keeps a damaged download out of the cache.
void Weights::index_blocks() {
  for (Bytes rest = bytes_; !rest.empty();) {
    BlockHeader header{};
    std::memcpy(&header, rest.data(), std::min(rest.size(), sizeof(header)));
    const uint64_t length = uint64_t{sizeof(header)} + header.body_bytes;
    const size_t place = bytes_.size() - rest.size();
    if (length > rest.size()) {
      invalid("{} ends inside the block at byte {}", path_, place);
    }
    const Bytes block = rest.first(length);
    const std::optional<int64_t> count =
        inflated_length(block.subspan(sizeof(header)), limits_, path_);
    if (!count || header.reserved != 0 || header.scale < 0 || !std::isfinite(header.scale)) {
      invalid("{} has a damaged block at byte {}", path_, place);
    }
    blocks_[count_] = {block, *count};
    count_ += *count;
    rest = rest.subspan(length);
  }
}

tenon_id Weights::add_constant(const std::string& name, int64_t offset,
                               std::span<const int64_t> dims) {
  if (!is_open_) {
    open();
  }
  const int64_t count = element_count(dims);
  if (offset > count_ || count > count_ - offset) {
    invalid("'{}' needs {} weights from offset {}, but {} holds {}", name, count, offset, path_,
            count_);
  }
  used_ = std::max(used_, offset + count);
  Bytes stored;
  if (encoding_ == kRaw) {
    stored = bytes_.subspan(offset * sizeof(float), count * sizeof(float));
  } else if (const auto block = blocks_.find(offset);
             block != blocks_.end() && block->second.count == count) {
    stored = block->second.bytes;
  } else {
    invalid("'{}' needs a block of {} weights at offset {}, and {} has none", name, count, offset,
            path_);
  }
  return file_.graph().add_constant(name, DType::kFloat32, dims, stored, encoding_);
}

void Weights::require_all_used() const {
  if (used_ != count_) {
    invalid("{} holds {} weights, but the descriptor has {}: it belongs to another", path_, count_,
            used_);
  }
}

}  // namespace tenon::webdnn
