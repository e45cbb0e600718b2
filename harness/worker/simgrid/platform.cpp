#include "worker/simgrid/platform.hpp"

#include <fmt/core.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xbt/log.h>

#include <cstdio>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <xbt/config.hpp>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/internals.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {
namespace {

std::vector<simgrid::s4u::Host*> hosts;

// XML, because the functions that build a platform were renamed between versions.
void load_platform(const simgrid::s4u::Engine& engine, int nodes) {
  std::string xml =
      "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n"
      "<platform version='4.1'><zone id='all' routing='None'>\n";
  for (int node = 0; node < nodes; ++node)
    xml += fmt::format("<host id='{}' speed='1073741824f' core='{}'/>\n", node, nodes);
  xml += "</zone></platform>\n";
  const int file = memfd_create("platform", 0);
  if (write(file, xml.data(), xml.size()) != std::ssize(xml)) throw HarnessError("cannot write the platform");
  engine.load_platform(fmt::format("/proc/self/fd/{}", file));
  close(file);
  for (int node = 0; node < nodes; ++node) hosts.push_back(engine.host_by_name(std::to_string(node)));
}

// What one of SimGrid's algorithms logs is the checked code's output. The rest is the simulator's.
ssize_t on_log(void* /*cookie*/, const char* text, std::size_t size) {
  if (running != nullptr && world->is_stock && running->phase == Phase::target && running->site == nullptr)
    return write(STDERR_FILENO, text, size);
  write_as_noise({text, size});
  return static_cast<ssize_t>(size);
}

void set_log_apart() {
  FILE* log = fopencookie(nullptr, "w", {nullptr, &on_log, nullptr, nullptr});
  std::setvbuf(log, nullptr, _IONBF, 0);
  xbt_log_appender_set(&_XBT_LOGV(XBT_LOG_ROOT_CAT), xbt_log_appender_stream(log));
  hook_if_called("xbt_backtrace_display_current", code_address(+[] {}));
}

}  // namespace

void start_engine(int nodes) {
  std::vector<std::string> words = {"collcheck",
                                    "--log=root.thres:warning",
                                    "--log=root.fmt:%m%n",
                                    "--log=no_loc",
                                    "--cfg=network/model:Constant",
                                    fmt::format("--cfg=network/latency-factor:{}", latency),
                                    fmt::format("--cfg=smpi/test:{}", latencies_a_poll * latency),
                                    fmt::format("--cfg=smpi/iprobe:{}", latencies_a_poll * latency),
                                    "--cfg=smpi/wtime:0",
                                    "--cfg=smpi/grow-injected-times:no",
                                    "--cfg=smpi/simulate-computation:no",
                                    "--cfg=smpi/host-speed:1Gf",
                                    "--cfg=smpi/privatization:no",
                                    "--cfg=contexts/factory:raw"};
  auto argv = transformed(words, [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  smpi_init_options();
  static const auto* const engine = new simgrid::s4u::Engine(&argc, argv.data());
  set_log_apart();
  load_platform(*engine, nodes);
  smpi::colls::set_collectives();
  SMPI_init();
}

simgrid::s4u::Host* node_host(int node) { return hosts.at(static_cast<std::size_t>(node)); }

void set_send_mode(SendMode mode) {
  constexpr const char* key = "smpi/send-is-detached-thresh";
  static const int eager_limit = simgrid::config::get_value<int>(key);
  static SendMode current = SendMode::eager;
  if (std::exchange(current, mode) != mode)
    simgrid::config::set_value<int>(key, mode == SendMode::eager ? eager_limit : 0);
}

void pause_for(int units) {
  if (units > 0) simgrid::s4u::this_actor::sleep_for(units * latency);
}

}  // namespace collcheck::sim
