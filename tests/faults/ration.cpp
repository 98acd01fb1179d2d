#include "tests/faults/ration.hpp"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>

namespace stress::ration {
namespace {

std::atomic<bool> is_watching = false;
std::atomic<bool> is_paused = false;
std::atomic<int64_t> request_count = 0;
std::atomic<int64_t> first_refusal = INT64_MAX;
std::atomic<int64_t> last_refusal = INT64_MAX;
std::atomic<bool> was_refused = false;
std::atomic<int64_t> block_count = 0;

enum class Party { kTenon, kOther, kGoBetween };

/// The C++ library asks on its caller's behalf, in part through code that this program supplies.
Party owner_of(void* code) {
  dl_find_object found{};
  if (_dl_find_object(code, &found) != 0) {
    return Party::kOther;
  }
  const char* slash = std::strrchr(found.dlfo_link_map->l_name, '/');
  if (slash == nullptr || std::strstr(slash, "/libstdc++") != nullptr) {
    return Party::kGoBetween;
  }
  const bool is_ours =
      std::strstr(slash, "/libtenon") != nullptr || std::strstr(slash, "/tenon_") != nullptr;
  return is_ours ? Party::kTenon : Party::kOther;
}

bool is_tenon(void* caller) {
  if (!is_watching) {
    return false;
  }
  Party party = owner_of(caller);
  const auto look_further = [](_Unwind_Context* frame, void* result) {
    Party& found = *static_cast<Party*>(result);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    found = owner_of(reinterpret_cast<void*>(_Unwind_GetIP(frame)));
    return found == Party::kGoBetween ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  if (party == Party::kGoBetween) {
    _Unwind_Backtrace(look_further, &party);
  }
  return party == Party::kTenon;
}

bool refuses_next() {
  if (is_paused) {
    return false;
  }
  const int64_t number = request_count++;
  const bool refuses = number >= first_refusal && number <= last_refusal;
  if (refuses) {
    was_refused = true;
  }
  return refuses;
}

/// A block's last byte says whether it is Tenon's.
bool& mark_of(void* block) {
  return static_cast<bool*>(block)[malloc_usable_size(block) - 1];
}

void* allocate(size_t bytes, size_t alignment, void* caller) noexcept {
  const bool is_tenons = is_tenon(caller);
  void* block = nullptr;
  if ((is_tenons && refuses_next()) ||
      posix_memalign(&block, std::max(alignment, sizeof(void*)), bytes + 1) != 0) {
    return nullptr;
  }
  mark_of(block) = is_tenons;
  block_count += is_tenons ? 1 : 0;
  return block;
}

void* or_throw(void* block) {
  return block != nullptr ? block : throw std::bad_alloc();
}

void release(void* block) noexcept {
  if (block != nullptr) {
    block_count -= mark_of(block) ? 1 : 0;
    std::free(block);
  }
}

}  // namespace

void begin(int64_t first_refused, Shortage shortage) {
  request_count = 0;
  was_refused = false;
  last_refusal = shortage == Shortage::kOnce ? first_refused : INT64_MAX;
  first_refusal = first_refused;
  is_watching = true;
}

void lift() {
  first_refusal = INT64_MAX;
}

Pause::Pause() {
  is_paused = true;
}

Pause::~Pause() {
  is_paused = false;
}

int64_t requests() {
  return request_count;
}

bool has_refused() {
  return was_refused;
}

int64_t live_blocks() {
  return block_count;
}

}  // namespace stress::ration

using stress::ration::allocate;
using stress::ration::or_throw;
using stress::ration::release;

#pragma GCC visibility push(default)

// Every form is here, since a sanitizer would supply those that were left out.
#define CALLER __builtin_return_address(0)
#define REPLACE(NEW, DELETE)                                                                     \
  void* operator NEW(size_t bytes) {                                                             \
    return or_throw(allocate(bytes, alignof(std::max_align_t), CALLER));                         \
  }                                                                                              \
  void* operator NEW(size_t bytes, const std::nothrow_t&) noexcept {                             \
    return allocate(bytes, alignof(std::max_align_t), CALLER);                                   \
  }                                                                                              \
  void* operator NEW(size_t bytes, std::align_val_t alignment) {                                 \
    return or_throw(allocate(bytes, static_cast<size_t>(alignment), CALLER));                    \
  }                                                                                              \
  void* operator NEW(size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept { \
    return allocate(bytes, static_cast<size_t>(alignment), CALLER);                              \
  }                                                                                              \
  void operator DELETE(void* block) noexcept {                                                   \
    release(block);                                                                              \
  }                                                                                              \
  void operator DELETE(void* block, size_t) noexcept {                                           \
    release(block);                                                                              \
  }                                                                                              \
  void operator DELETE(void* block, std::align_val_t) noexcept {                                 \
    release(block);                                                                              \
  }                                                                                              \
  void operator DELETE(void* block, size_t, std::align_val_t) noexcept {                         \
    release(block);                                                                              \
  }

REPLACE(new, delete)
REPLACE(new[], delete[])

/// Behind the counted allocator that plugins use.
extern "C" void* aligned_alloc(size_t alignment, size_t size) noexcept {
  void* block = nullptr;
  const bool is_refused = stress::ration::is_tenon(CALLER) && stress::ration::refuses_next();
  return !is_refused && posix_memalign(&block, std::max(alignment, sizeof(void*)), size) == 0
             ? block
             : nullptr;
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attr,
                              void* (*start_routine)(void*), void* arg) noexcept {
  static const auto original =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  const bool is_refused = stress::ration::is_tenon(CALLER) && stress::ration::refuses_next();
  return is_refused ? EAGAIN : original(thread, attr, start_routine, arg);
}

#pragma GCC visibility pop
