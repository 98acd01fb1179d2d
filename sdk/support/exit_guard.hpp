// Keeps a backend away from its driver once the process is exiting.
//
// exit() tears a driver down while the application's other threads run on, and before the
// destructors of static objects that may hold sessions. So just before that, the guard lets the
// calls in progress end. Later calls fail with TENON_ERROR_CANCELLED, or destroy nothing.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>
#include <type_traits>

#include "os/exit.hpp"
#include "tenon/plugin/host.hpp"

namespace tenon {

class ExitGuard {
 public:
  /// A copy of a plugin that offers one backend, with all its calls guarded. `finish_work` is
  /// called at exit, to complete what the driver's own threads are doing.
  static const tenon_plugin* around(const tenon_plugin* plugin, void (*finish_work)() = nullptr) {
    if (plugin == nullptr) {
      return nullptr;
    }
    static const ExitGuard guard(*plugin, finish_work);
    return &guard.plugin_;
  }

 private:
  static constexpr std::chrono::seconds kPatience{10};

  class Visit {
   public:
    Visit() { ++visitors_; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --visitors_; }
  };

  /// Stands in a table for the call `kMember`, and passes on to `original`.
  template <auto kMember, class Function>
  struct Door;

  template <auto kMember, class Result, class... Arguments>
  struct Door<kMember, Result(TENON_CALL*)(Arguments...)> {
    static inline Result(TENON_CALL* original)(Arguments...) = nullptr;
    static inline bool starts_an_era = false;
    static inline std::atomic<uint64_t> last_era = 0;

    static Result TENON_CALL call(Arguments... arguments) {
      const Visit visit;
      if constexpr (std::is_void_v<Result>) {
        if (!is_closed_) {
          original(arguments...);
          if (starts_an_era) {
            os::renew_exit_handler();
          }
        }
      } else {
        if (is_closed_) {
          return plugin::host->error_create(TENON_ERROR_CANCELLED, "the process is exiting");
        }
        tenon_error* error = original(arguments...);
        const uint64_t now = starts_an_era ? ++era_ : era_.load();
        if (last_era.exchange(now) != now) {
          os::call_first_at_exit(close);
        }
        return error;
      }
    }
  };

  template <auto kMember, class Table>
  static void install(Table& table, bool starts_an_era) {
    using ThisDoor = Door<kMember, std::remove_reference_t<decltype(table.*kMember)>>;
    if (table.*kMember != nullptr) {
      ThisDoor::starts_an_era = starts_an_era;
      ThisDoor::original = table.*kMember;
      table.*kMember = ThisDoor::call;
    }
  }

  template <auto... kMembers, class Table>
  static void guard(Table& table, bool starts_an_era = false) {
    (install<kMembers>(table, starts_an_era), ...);
  }

  ExitGuard(const tenon_plugin& plugin, void (*finish_work)())
      : plugin_(plugin), backend_(*plugin.backends[0]) {
    finish_work_ = finish_work;
    plugin_.backends = &backend_address_;
    using Calls = tenon_backend;
    guard<&Calls::create, &Calls::adopt, &Calls::compile>(backend_, /*starts_an_era=*/true);
    // An unloaded driver's exit handlers leave a gap, which glibc reuses only if none comes after.
    guard<&Calls::destroy>(backend_, /*starts_an_era=*/true);
    guard<&Calls::claim, &Calls::claim_group, &Calls::destroy_program, &Calls::bind,
          &Calls::destroy_binding, &Calls::run, &Calls::create_stream, &Calls::destroy_stream,
          &Calls::wait, &Calls::self_test, &Calls::trim>(backend_);
    if (backend_.memory != nullptr) {
      using Memory = tenon_device_memory;
      memory_ = *backend_.memory;
      backend_.memory = &memory_;
      guard<&Memory::allocate, &Memory::release, &Memory::upload, &Memory::download>(memory_);
    }
    if (backend_.interop != nullptr) {
      using Interop = tenon_interop;
      interop_ = *backend_.interop;
      backend_.interop = &interop_;
      guard<&Interop::flush, &Interop::copy, &Interop::allocate_staging, &Interop::import_buffer,
            &Interop::export_buffer, &Interop::synchronise>(interop_);
    }
  }

  /// A call that is stuck in the driver must not keep the process from ending.
  static void close(bool is_forked) {
    if (is_closed_.exchange(true) || is_forked) {
      return;
    }
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (visitors_ > 0) {
      if (std::chrono::steady_clock::now() > deadline) {
        return;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (finish_work_ != nullptr) {
      finish_work_();
    }
  }

  static inline std::atomic<bool> is_closed_ = false;
  static inline std::atomic<int> visitors_ = 0;
  /// A driver adds exit handlers as it first uses its parts, which a new device or program may make
  /// it do. So after each of those, the first call of every kind puts the guard in front again.
  static inline std::atomic<uint64_t> era_ = 0;
  static inline void (*finish_work_)() = nullptr;

  tenon_plugin plugin_;
  tenon_backend backend_;
  const tenon_backend* backend_address_ = &backend_;
  tenon_device_memory memory_{};
  tenon_interop interop_{};
};

}  // namespace tenon
