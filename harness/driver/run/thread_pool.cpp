#include "driver/run/checker.hpp"

#include <chrono>
#include <condition_variable>
#include <thread>

#include "driver/system/interruption.hpp"

namespace collcheck {

std::exception_ptr ThreadPool::work(const std::function<Task(bool all_idle)>& next) const {
  std::mutex mutex;
  std::condition_variable changed;
  int busy = 0;
  bool over = false;
  std::exception_ptr error;

  const auto serve = [&] {
    Checker checker(make_engine, symbolizer);
    std::unique_lock lock(mutex);
    while (!over) {
      Task task;
      try {
        if (!is_interrupted()) task = next(busy == 0);
      } catch (...) {
        error = std::current_exception();
      }
      if (!task) {
        over = busy == 0 || error;
        if (!over) changed.wait(lock);
        continue;
      }
      ++busy;
      lock.unlock();
      changed.notify_all();
      std::exception_ptr thrown;
      try {
        task(checker);
      } catch (const Interrupted&) {
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      --busy;
      if (thrown && !error) error = thrown;
      over = over || error;
    }
    changed.notify_all();
  };

  std::vector<std::jthread> workers;
  workers.reserve(static_cast<std::size_t>(threads));
  for (int started = 0; started < threads; ++started) workers.emplace_back(serve);
  for (std::unique_lock lock(mutex);
       on_tick && !changed.wait_for(lock, std::chrono::milliseconds(200), [&] { return over; });)
    on_tick();
  workers.clear();
  return error;
}

}  // namespace collcheck
