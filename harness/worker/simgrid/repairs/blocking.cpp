// Ranks take turns on one thread. So no rank may block until another has acted, or keep a pool of threads. A case that
// needs that is unchecked.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>

#include "worker/loader/hook_lock.hpp"
#include "worker/simgrid/repairs/repairs.hpp"

namespace collcheck::sim::repaired {
namespace {

// No thread of the code's own could end its wait.
bool is_alone_in_own_code() { return live_threads == 0 && running != nullptr && running->is_in_own_code(); }

// Without one of those, a rank that blocks waits for itself, and that is a hang.
bool has_shared_locks = false;

template <auto Function, class Object, class... Rest>
int on_sharing(Object object, int is_shared, Rest... rest) {
  has_shared_locks |= is_shared != 0;
  return Function(object, is_shared, rest...);
}

[[noreturn]] void give_up_waiting() { cannot_simulate("a way to block on a lock that ranks share"); }

// `Try` is the form that does not block, if there is one.
template <auto Function, auto Try, class Object, class... Rest>
int on_locking(Object object, Rest... rest) {
  if (!has_shared_locks || !is_alone_in_own_code()) return Function(object, rest...);
  if constexpr (requires { Try(object); }) {
    constexpr int most_tries = 1000;
    for (int tries = 0; tries < most_tries; ++tries, let_others_run()) {
      if (Try(object) == 0) return 0;
    }
  }
  give_up_waiting();
}

long on_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  const long operation = second & ~long{FUTEX_CLOCK_REALTIME};
  const bool waits_shared = number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a system call takes its pointers so
  if (waits_shared && is_alone_in_own_code() && *reinterpret_cast<const int*>(first) == static_cast<int>(third))
    give_up_waiting();
  return syscall(number, first, second, third, fourth, fifth, sixth);
}

template <class... Args>
auto without_noexcept(int (*)(Args...)) -> int (*)(Args...);

// Its pool of threads lasts as long as the process.
void on_openmp() { cannot_simulate("OpenMP"); }

}  // namespace

void hook_blocking_calls(Module& module) {
  module.redirect("syscall", code_address(&on_syscall));
  for (const char* name : {"__kmpc_global_thread_num", "__kmpc_fork_call", "GOMP_parallel"})
    module.redirect(name, code_address(&on_openmp));
#define REDIRECT(name, ...) \
  module.redirect(#name, code_address(static_cast<decltype(without_noexcept(&(name)))>(__VA_ARGS__)))
#define SHARES(name) REDIRECT(name, &on_sharing<&(name)>)
#define BLOCKS(name, attempt) REDIRECT(name, &on_locking<&(name), attempt>)
  SHARES(pthread_mutexattr_setpshared);
  SHARES(pthread_condattr_setpshared);
  SHARES(pthread_rwlockattr_setpshared);
  SHARES(pthread_barrierattr_setpshared);
  SHARES(pthread_spin_init);
  SHARES(sem_init);
  BLOCKS(pthread_mutex_lock, &pthread_mutex_trylock);
  BLOCKS(pthread_mutex_timedlock, &pthread_mutex_trylock);
  BLOCKS(pthread_rwlock_rdlock, &pthread_rwlock_tryrdlock);
  BLOCKS(pthread_rwlock_wrlock, &pthread_rwlock_trywrlock);
  BLOCKS(pthread_spin_lock, &pthread_spin_trylock);
  BLOCKS(sem_wait, &sem_trywait);
  BLOCKS(sem_timedwait, &sem_trywait);
  BLOCKS(pthread_cond_wait, nullptr);
  BLOCKS(pthread_cond_timedwait, nullptr);
  BLOCKS(pthread_barrier_wait, nullptr);
#undef BLOCKS
#undef SHARES
#undef REDIRECT
  module.redirect("sem_open", code_address(+[](const char* name, int flags, mode_t mode, unsigned value) {
                    has_shared_locks = true;
                    return sem_open(name, flags, mode, value);
                  }));
}

}  // namespace collcheck::sim::repaired
