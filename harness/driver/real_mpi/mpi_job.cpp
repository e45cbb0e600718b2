#include "driver/real_mpi/mpi_job.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <random>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/resources.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_waiting_callers = 16;
constexpr std::size_t longest_hello = 512;

std::optional<event::Hello> hello_in(const std::string& line, const std::string& token) {
  try {
    const auto hello = std::get<event::Hello>(decode_event(line));
    return hello.token == token && hello.rank >= 0 && hello.rank < hello.ranks ? std::optional(hello) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int interruption_check_ms = 50;

// Far past every limit that the ranks keep themselves.
constexpr auto longest_silence = 5min;

std::string random_token() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

std::string command_text(const std::vector<std::string>& words) {
  return fmt::to_string(fmt::join(transformed(words, readable_word), " "));
}

std::string own_host_name() {
  if (const char* given = std::getenv("COLLCHECK_HOST")) return given;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// The ranks of each node, fullest first.
std::vector<std::vector<int>> ranks_by_node(const std::vector<int>& nodes) {
  std::map<int, std::vector<int>> by_number;
  for (int rank = 0; const int node : nodes) by_number[node].push_back(rank++);
  auto groups = transformed(by_number, [](const auto& node) { return node.second; });
  std::ranges::stable_sort(groups, [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return groups;
}

}  // namespace

// The TCP port on which a job's ranks call in. Whoever else calls is ignored, and never waited for.
class MpiJob::RankPort {
 public:
  // On that address alone if `host` is one, since a name may mean another to each machine.
  RankPort(const std::string& host, std::string token)
      : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)), token_(std::move(token)) {
    sockaddr_in address{AF_INET, 0, {htonl(host == "localhost" ? INADDR_LOOPBACK : INADDR_ANY)}};
    inet_pton(AF_INET, host.c_str(), &address.sin_addr);
    socklen_t length = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (listener_.get() < 0 || bind(listener_.get(), generic, length) != 0 ||
        ::listen(listener_.get(), SOMAXCONN) != 0 || getsockname(listener_.get(), generic, &length) != 0)
      throw HarnessError("cannot open a port for the ranks on {}: {}", host, std::strerror(errno));
    number_ = ntohs(address.sin_port);
    // The kernel holds a call back until it says something. So a rank has no wait in which others could crowd it out.
    const int seconds = 300;
    setsockopt(listener_.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
  }

  [[nodiscard]] int number() const { return number_; }

  // What to wait on for `next_call`.
  [[nodiscard]] std::vector<pollfd> sources() const {
    std::vector<pollfd> all = {{listener_.get(), POLLIN, 0}};
    for (const Caller& caller : waiting_) all.push_back({caller.line.get(), POLLIN, 0});
    return all;
  }

  struct Call {
    OwnedDescriptor line;
    event::Hello hello;
  };

  // A rank that has shown the token, if one has by now.
  std::optional<Call> next_call() {
    for (std::size_t left = waiting_.size(); left > 0; --left) {
      Caller caller = std::move(waiting_.front());
      waiting_.pop_front();
      if (std::optional<Call> call = hear(std::move(caller))) return call;
    }
    OwnedDescriptor line(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    const bool lacks_descriptors = line.get() < 0 && (errno == EMFILE || errno == ENFILE);
    if (lacks_descriptors && waiting_.empty())
      throw HarnessError("cannot take a rank's call: {}", std::strerror(errno));
    if (lacks_descriptors || waiting_.size() > most_waiting_callers) waiting_.pop_front();
    return line.get() < 0 ? std::nullopt : hear({std::move(line), {}});
  }

 private:
  struct Caller {
    OwnedDescriptor line;
    std::string said;
  };

  // What follows the first line stays unread.
  std::optional<Call> hear(Caller caller) {
    std::array<char, longest_hello> chunk{};
    const ssize_t seen = recv(caller.line.get(), chunk.data(), chunk.size(), MSG_PEEK | MSG_DONTWAIT);
    if (seen == 0 || (seen < 0 && errno != EAGAIN)) return std::nullopt;
    if (seen > 0) {
      const std::string_view words(chunk.data(), static_cast<std::size_t>(seen));
      const std::size_t end = words.find('\n');
      const std::size_t taken = end == std::string_view::npos ? words.size() : end + 1;
      caller.said += words.substr(0, taken);
      recv(caller.line.get(), chunk.data(), taken, MSG_DONTWAIT);
    }
    if (!caller.said.ends_with('\n')) {
      if (caller.said.size() < longest_hello) waiting_.push_back(std::move(caller));
      return std::nullopt;
    }
    const std::optional<event::Hello> hello = hello_in(caller.said, token_);
    if (!hello) return std::nullopt;
    return Call{std::move(caller.line), *hello};
  }

  OwnedDescriptor listener_;
  std::string token_;
  int number_ = 0;
  std::deque<Caller> waiting_;  // for the rest of their first line, the oldest first
};

MpiJob::MpiJob(const MpiLibrary& library, const std::function<MpiLaunch(const std::filesystem::path&)>& make_launch)
    : token_(random_token()) {
  MpiLaunch launch = make_launch(directory_.path());
  is_local_ = launch.is_local;
  const std::string host = is_local_ ? "127.0.0.1" : own_host_name();
  RankPort port(host, token_);
  std::vector<std::string> command = launch.command;
  append(command, launch.tool);
  append(command, {library.worker, host, std::to_string(port.number()), token_});
  append(command, launch.settings);
  launcher_.emplace(command, std::vector{STDOUT_FILENO, STDERR_FILENO}, launch.environment,
                    ChildProcess::OnInterruption::spare);
  // Open MPI closes every possible descriptor for each node that it starts, and a container may allow a million.
  if (is_local_) launcher_->limit_open_files(1024 + 8 * static_cast<std::size_t>(launch.ranks));
  try {
    await_ranks(port, launch, *library.engine);
  } catch (...) {
    const bool is_too_large = overrun() == Overrun::memory;
    end();
    if (is_too_large) throw HarnessError("{}", past_memory_limit("starting the ranks"));
    throw;
  }
  launcher_->limit_growth();
}

MpiJob::~MpiJob() { end(); }

void MpiJob::await_ranks(RankPort& port, const MpiLaunch& launch, const EngineRow& engine) {
  // A cluster's queue may take any time.
  Clock::time_point deadline = is_local_ ? Clock::now() + longest_silence : Clock::time_point::max();
  bool has_output = true;
  while (channels_.empty() || contains(channels_, nullptr)) {
    // In the middle of MPI_Init, MPICH's shared memory still has a name.
    if (is_interrupted()) deadline = std::min(deadline, Clock::now() + 3s);
    const std::optional<int> status = launcher_->exit_status();
    std::vector<pollfd> sources = port.sources();
    sources.push_back({has_output ? launcher_->socket() : -1, POLLIN, 0});
    poll(sources.data(), sources.size(), interruption_check_ms);
    if (sources.back().revents != 0) has_output = read_launcher_output();
    if (std::optional<RankPort::Call> call = port.next_call()) {
      // A process that knows nothing of its launcher starts a world of its own.
      if (call->hello.ranks == 1 && launch.ranks > 1) {
        throw InputError("{} gives a world of 1, not of {}; is it a launcher for {}?", command_text(launch.command),
                         launch.ranks, engine.title);
      }
      admit(std::move(call->line), call->hello);
      deadline = std::min(deadline, Clock::now() + longest_silence);
      continue;
    }
    // One that ends well may have left the ranks to a process in the background.
    const bool has_failed = status && (*status != 0 || !has_output);
    if (!has_failed && Clock::now() < deadline) continue;
    throw_if_interrupted();
    const std::string_view output = trim(launcher_output_);
    const std::string message = fmt::format(
        "the ranks of {} did not start under {}, which {}{}{}", engine.title, command_text(launch.command),
        status ? fmt::format("exited with {}", *status) : "took too long", output.empty() ? "" : ":\n", output);
    if (is_local_) throw HarnessError("{}", message);
    throw InputError("{}", message);
  }
}

void MpiJob::admit(OwnedDescriptor line, const event::Hello& hello) {
  const int yes = 1;
  const timeval longest_line{30, 0};
  setsockopt(line.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  setsockopt(line.get(), SOL_SOCKET, SO_RCVTIMEO, &longest_line, sizeof longest_line);
  const auto rank = static_cast<std::size_t>(hello.rank);
  channels_.resize(hello.ranks);
  nodes_.resize(channels_.size());
  channels_.at(rank) = &sockets_.emplace_back(Socket{std::move(line)}).channel;
  nodes_.at(rank) = hello.node;
}

// False at its end.
bool MpiJob::read_launcher_output() {
  constexpr std::size_t most_kept = 2000;
  std::array<char, 4096> chunk{};
  const ssize_t got = read(launcher_->socket(), chunk.data(), chunk.size());
  if (got <= 0) return false;
  launcher_output_.append(chunk.data(), std::min(static_cast<std::size_t>(got), most_kept - launcher_output_.size()));
  return true;
}

void MpiJob::end() {
  if (!is_local_) {
    // Only the launcher can clean up on other machines. The ranks leave when their lines close.
    sockets_.clear();
    pollfd output{launcher_->socket(), POLLIN, 0};
    const auto ends_within = [&](Clock::duration time) {
      for (const Clock::time_point deadline = Clock::now() + time; Clock::now() < deadline;) {
        if (launcher_->exit_status().value_or(0) != 0) return true;
        if (poll(&output, 1, interruption_check_ms) > 0 && !read_launcher_output()) return true;
      }
      return false;
    };
    if (channels_.empty() || !ends_within(5s)) {
      launcher_->ask_to_end();
      ends_within(5s);
    }
  }
  launcher_.reset();
}

std::vector<int> MpiJob::job_ranks_for(const std::vector<int>& wanted) const {
  const std::vector<std::vector<int>> guests = ranks_by_node(wanted);
  const std::vector<std::vector<int>> hosts = ranks_by_node(nodes_);
  std::vector<int> job_ranks(wanted.size());
  for (std::size_t node = 0; node < guests.size(); ++node) {
    for (std::size_t place = 0; const int rank : guests[node]) job_ranks[rank] = hosts.at(node).at(place++);
  }
  return job_ranks;
}

bool MpiJob::is_whole() const {
  return !launcher_->exit_status() && std::ranges::all_of(channels_, [](const LineChannel* channel) {
    pollfd gone{channel == nullptr ? -1 : channel->descriptor(), POLLRDHUP, 0};
    return channel != nullptr && poll(&gone, 1, 0) == 0;
  });
}

void MpiJob::tell(int rank, const std::string& line) {
  // If it is gone, listening will show that.
  if (const LineChannel* channel = channels_.at(static_cast<std::size_t>(rank))) std::ignore = channel->send(line);
}

std::optional<MpiJob::Heard> MpiJob::listen(std::span<const int> job_ranks) {
  const auto channel_at = [&](std::size_t world_rank) -> LineChannel*& { return channels_[job_ranks[world_rank]]; };
  for (const Clock::time_point deadline = Clock::now() + longest_silence; Clock::now() < deadline;) {
    throw_if_interrupted();
    std::vector<pollfd> sources;
    bool has_line = false;
    for (std::size_t world_rank = 0; world_rank < job_ranks.size(); ++world_rank) {
      const LineChannel* channel = channel_at(world_rank);
      sources.push_back({channel == nullptr ? -1 : channel->descriptor(), POLLIN, 0});
      has_line |= channel != nullptr && channel->has_line();
    }
    sources.push_back({launcher_->socket(), POLLIN, 0});
    poll(sources.data(), sources.size(), has_line ? 0 : interruption_check_ms);
    if (sources.back().revents != 0) read_launcher_output();
    // In turn, so that no rank's idling drowns another's news.
    for (std::size_t step = 0; step < job_ranks.size(); ++step) {
      const std::size_t world_rank = next_heard_++ % job_ranks.size();
      LineChannel*& channel = channel_at(world_rank);
      if (channel == nullptr || (sources[world_rank].revents == 0 && !channel->has_line())) continue;
      if (const std::optional<std::string> line = channel->receive()) return Heard{world_rank, decode_event(*line)};
      channel = nullptr;
      return Heard{world_rank, std::nullopt};
    }
  }
  return std::nullopt;
}

}  // namespace collcheck
