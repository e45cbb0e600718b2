// Counts the threads that checked code starts.
#include <pthread.h>
#include <threads.h>

#include "worker/watch/allocator_hooks.hpp"
#include "worker/watch/hooks.hpp"

namespace collcheck::watch {
namespace {

std::atomic<int> pooled_threads = 0;

template <class Result>
struct ThreadStart {
  Result (*routine)(void*);
  void* argument;

  // The destructor also runs when the thread leaves by pthread_exit.
  struct Ending {
    void operator()(ThreadStart* start) const {
      std::free(start);
      --live_threads;
    }
  };

  static Result run(void* self) {
    is_in_own_thread = true;
    const std::unique_ptr<ThreadStart, Ending> start(static_cast<ThreadStart*>(self));
    return start->routine(start->argument);
  }

  // `create` gets a routine and its argument, and returns 0 if it has started them.
  static int counted(Result (*routine)(void*), void* argument, bool is_pooled, const auto& create) {
    if (!is_in_own_thread && (running_rank() == nullptr || !rank().is_in_own_code())) return create(routine, argument);
    auto* start = new (std::malloc(sizeof(ThreadStart))) ThreadStart{routine, argument};
    ++live_threads;
    const int code = create(&run, start);
    if (code != 0) Ending()(start);
    if (code == 0 && is_pooled) ++pooled_threads;
    return code;
  }
};

template <bool IsPooled>
int on_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*), void* argument) {
  return ThreadStart<void*>::counted(routine, argument, IsPooled,
                                     [&](auto... start) { return pthread_create(thread, attributes, start...); });
}

int on_thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  return ThreadStart<int>::counted(routine, argument, false,
                                   [&](auto... start) { return thrd_create(thread, start...); });
}

}  // namespace

void hook_thread_starts(Module& module) {
  const bool is_openmp = module.path().find("omp.so") != std::string::npos;
  redirect_all(module, {"pthread_create"}, is_openmp ? &on_pthread_create<true> : &on_pthread_create<false>);
  redirect_all(module, {"thrd_create"}, &on_thrd_create);
}

bool has_threads_left() { return live_threads > pooled_threads; }

}  // namespace collcheck::watch
