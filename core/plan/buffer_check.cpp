#include "core/plan/buffer_check.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// As coarse as any device's alignment for offsets.
constexpr size_t kGuardBefore = 256;
constexpr size_t kGuardAfter = 4096;
constexpr size_t kHostAlignment = 64;
/// Shaders cannot store less, so a tensor on a device owns the rest of its last word.
constexpr size_t kDeviceWord = 4;

struct Poison {
  uint16_t pattern;
  const char* meaning;
};

/// By role. Each is a quiet NaN in float32, float16 and bfloat16, and arithmetic passes a NaN's
/// bits on, so a result shows where it came from.
constexpr Poison kPoisons[] = {
    {0xffc3, "comes from outside an input"},
    {0xffe5, "was not written"},
    {0xffd7, "comes from scratch memory that was not written"},
};

void check_for_poison(const Tensor& result, const std::string& label) {
  // Any bits may be a right answer in a narrower type.
  const int bits = bits_of(result.dtype());
  if (bits < (is_float(result.dtype()) ? 16 : 32)) {
    return;
  }
  const size_t width = bits / 8;
  const std::byte* data = result.data();
  const size_t bytes = result.bytes();
  for (const Poison& poison : kPoisons) {
    const uint64_t repeated = poison.pattern * uint64_t{0x0001'0001'0001'0001};
    for (size_t at = 0; at < bytes; at += width) {
      if (std::memcmp(data + at, &repeated, width) == 0) {
        fail(TENON_ERROR_INTERNAL, "element {} of {} {}", at / width, label, poison.meaning);
      }
    }
  }
}

}  // namespace

BufferCheck::~BufferCheck() {
  // After a failure, queued work may still use the stand-ins.
  destroy_error(guarded([this] { workspace_.finish(); }));
}

tenon_tensor BufferCheck::input(const Tensor& tensor, const std::string& name) {
  return add(Role::kInput, tensor, "input '" + name + "'");
}

tenon_tensor BufferCheck::output(const Tensor& tensor, const std::string& name) {
  return add(Role::kOutput, tensor, "output '" + name + "'");
}

tenon_tensor BufferCheck::scratch(int64_t bytes) {
  return add(Role::kScratch, Tensor(DType::kUint8, {bytes}, nullptr), "the scratch memory");
}

tenon_tensor BufferCheck::add(Role role, const Tensor& real, std::string label) {
  // An input stays as badly aligned as it came.
  const size_t offset = kGuardBefore + reinterpret_cast<uintptr_t>(real.data()) % kHostAlignment;
  const size_t total = (offset + real.bytes() + kGuardAfter) / kDeviceWord * kDeviceWord;
  const Tensor before(DType::kUint16, {static_cast<int64_t>(total / sizeof(uint16_t))});
  std::fill_n(before.elements<uint16_t>().data(), before.size(),
              kPoisons[static_cast<size_t>(role)].pattern);
  if (role == Role::kInput) {
    workspace_.copy(real,
                    {real.dtype(), real.dims(), borrow_host(before.data() + offset, real.bytes())});
  }
  const Tensor live(before.dtype(), before.dims(), allocate_in(memory_, total));
  workspace_.copy(before, live);

  stand_ins_.push_back({role, std::move(label), real, before, live, offset});
  tenon_tensor view = stand_ins_.back().real.view().raw();
  view.data = memory_ == nullptr ? live.data() + offset : nullptr;
  view.buffer = live.buffer()->handle;
  view.offset = memory_ == nullptr ? 0 : offset;
  return view;
}

void BufferCheck::check_unchanged(const StandIn& stand_in, const Tensor& after) const {
  const size_t bytes = stand_in.real.bytes();
  const auto check_range = [&](size_t begin, size_t end, const char* where) {
    const std::byte* old = stand_in.before.data();
    if (std::memcmp(old + begin, after.data() + begin, end - begin) != 0) {
      const std::byte* changed = std::mismatch(old + begin, old + end, after.data() + begin).first;
      fail(TENON_ERROR_INTERNAL, "it wrote {} {}, at offset {} (its size is {} bytes)", where,
           stand_in.label, changed - (old + stand_in.offset), bytes);
    }
  };
  const size_t unit = memory_ != nullptr ? kDeviceWord : 1;
  const size_t end = stand_in.offset + (bytes + unit - 1) / unit * unit;
  check_range(0, stand_in.offset, "before the start of");
  check_range(end, after.bytes(), "past the end of");
  if (stand_in.role == Role::kInput) {
    check_range(stand_in.offset, end, "into");
  }
}

void BufferCheck::finish() {
  workspace_.finish();
  for (const StandIn& stand_in : stand_ins_) {
    const Tensor after = workspace_.on_host(stand_in.live);
    check_unchanged(stand_in, after);
    if (stand_in.role == Role::kOutput) {
      const Tensor& real = stand_in.real;
      const Tensor result(real.dtype(), real.dims(),
                          borrow_host(after.data() + stand_in.offset, real.bytes()));
      check_for_poison(result, stand_in.label);
      workspace_.copy(result, real);
    }
  }
}

}  // namespace tenon
