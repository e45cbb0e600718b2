
#include "common/basics/text.hpp"
#include "driver/report/markup.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_rows = 32;
constexpr std::size_t most_blocks_a_row = 6;

// In pixels.
constexpr int picture_width = 860;
constexpr int time_begins = 150;
constexpr int time_ends = picture_width - 130;
constexpr int row_height = 26;
constexpr int block_height = 13;
constexpr int node_gap = 5;

class TracePicture {
 public:
  TracePicture(const Finding& finding, std::size_t most_messages)
      : finding_(finding), case_(finding.c), symptom_(finding.fault.symptom), trace_(finding.trace) {
    if (symptom_.block >= 0 && symptom_.block < std::ssize(trace_.blocks))
      faulty_block_ = &trace_.blocks[symptom_.block];
    choose_ranks(std::min(most_rows, most_messages / 4));
    choose_blocks(most_messages / 2);
    choose_messages(most_messages);
    // Only the order of events is known, so they are spaced evenly. What has never happened has the step -1.
    x_of_.erase(-1);
    for (int position = 0; auto& [step, x] : x_of_)
      x = time_begins + ++position * (time_ends - time_begins) / static_cast<int>(x_of_.size() + 1);
  }

  void draw(pugi::xml_node parent) {
    const pugi::xml_node figure = add_element(parent, "figure");
    pugi::xml_node svg = add_element(figure, "svg", {{"role", "img"}, {"aria-label", finding_.headline()}});
    svg.append_attribute("viewBox") = fmt::format("0 0 {} {}", picture_width, draw_nodes(svg)).c_str();
    for (const auto& [rank, row] : rows_) draw_row(svg, rank, row);
    for (const TracedMessage* message : messages_) draw_message(svg, *message);
    add_element(figure, "figcaption", {}, caption());
  }

 private:
  struct Row {
    int y = 0;
    std::vector<const TracedBlock*> blocks;
  };

  [[nodiscard]] int root() const { return case_.call.operation->has_root() ? case_.call.root : -1; }

  void choose_ranks(std::size_t most) {
    std::vector<int> wanted = {symptom_.rank, faulty_block_ != nullptr ? faulty_block_->rank : -1, root()};
    for (const TracedMessage& message : trace_.messages) {
      if (message.from == symptom_.rank || message.to == symptom_.rank)
        wanted.push_back(message.from == symptom_.rank ? message.to : message.from);
    }
    for (int rank = 0; rank < case_.comm_size(); ++rank) wanted.push_back(rank);
    for (const int rank : wanted) {
      if (rank >= 0 && rank < case_.comm_size() && rows_.size() < most) rows_.try_emplace(rank);
    }
  }

  void choose_blocks(std::size_t most) {
    const auto choose = [&](const TracedBlock& block) {
      const auto row = rows_.find(block.rank);
      if (row == rows_.end() || row->second.blocks.size() == most_blocks_a_row || blocks_drawn_ == most) return;
      row->second.blocks.push_back(&block);
      x_of_[block.allocated_step] = x_of_[block.freed_step] = 0;
      ++blocks_drawn_;
    };
    if (faulty_block_ != nullptr) choose(*faulty_block_);
    for (const TracedBlock& block : trace_.blocks) {
      if (&block != faulty_block_) choose(block);
    }
  }

  void choose_messages(std::size_t most) {
    for (const TracedMessage& message : trace_.messages) {
      if (rows_.contains(message.from) && rows_.contains(message.to)) messages_.push_back(&message);
    }
    std::stable_partition(messages_.begin(), messages_.end(), [&](const TracedMessage* message) {
      return message->received_step < 0 || message->from == symptom_.rank || message->to == symptom_.rank;
    });
    messages_.resize(std::min(messages_.size(), most));
    for (const TracedMessage* message : messages_) x_of_[message->sent_step] = x_of_[message->received_step] = 0;
  }

  // Also places the rows. Returns the picture's height.
  int draw_nodes(pugi::xml_node svg) {
    std::map<int, std::vector<Row*>> nodes;
    const bool has_nodes = finding_.may_depend_on_nodes();
    for (auto& [rank, row] : rows_) nodes[has_nodes ? case_.node_of(rank) : 0].push_back(&row);
    int y = 0;
    for (const auto& [node, rows] : nodes) {
      const int top = y;
      for (Row* row : rows) {
        row->y = y + row_height / 2;
        y += row_height + block_height * static_cast<int>(row->blocks.size());
      }
      add_element(svg, "rect", {{"class", "node"}, {"y", top}, {"width", picture_width}, {"height", y - top}});
      if (has_nodes)
        add_element(svg, "text", {{"class", "dim"}, {"x", 6}, {"y", rows.front()->y}}, fmt::format("node {}", node));
      y += node_gap;
    }
    return y - node_gap;
  }

  void draw_row(pugi::xml_node svg, int rank, const Row& row) const {
    const bool is_faulty = rank == symptom_.rank;
    add_element(svg, "text", {{"class", is_faulty ? "fault" : ""}, {"x", 60}, {"y", row.y}},
                fmt::format("rank {}{}", rank, rank == root() ? " (root)" : ""));
    add_element(
        svg, "path",
        {{"class", is_faulty ? "rank fault" : "rank"}, {"d", fmt::format("M{} {}H{}", time_begins, row.y, time_ends)}});
    if (is_faulty)
      add_element(svg, "text", {{"class", "fault"}, {"x", time_ends + 6}, {"y", row.y}},
                  "✖ " + name_of(finding_.kind()));
    for (int y = row.y + 8; const TracedBlock* block : row.blocks)
      draw_block(svg, *block, std::exchange(y, y + block_height));
  }

  void draw_block(pugi::xml_node svg, const TracedBlock& block, int y) const {
    const bool is_freed = block.freed_step >= 0;
    const int left = x_of_.at(block.allocated_step);
    const int right = is_freed ? x_of_.at(block.freed_step) : time_ends;
    const std::string label = fmt::format("{} B {}{}", block.bytes, block.allocator, is_freed ? "" : ", kept");
    const bool is_faulty = &block == faulty_block_;
    add_element(svg, "rect",
                {{"class", is_faulty ? "block fault" : "block"},
                 {"x", left},
                 {"y", y},
                 {"width", std::max(2, right - left)},
                 {"height", block_height - 4}});
    add_element(svg, "text", {{"class", is_faulty ? "small fault" : "small dim"}, {"x", right + 6}, {"y", y + 5}},
                label);
  }

  void draw_message(pugi::xml_node svg, const TracedMessage& message) const {
    constexpr int least_slant = 8;
    const bool is_lost = message.received_step < 0;
    const int from_x = x_of_.at(message.sent_step);
    const int to_x =
        std::max(from_x + least_slant, is_lost ? std::min(time_ends, from_x + 60) : x_of_.at(message.received_step));
    const int from_y = rows_.at(message.from).y;
    const std::string path =
        message.from == message.to
            ? fmt::format("M{} {}Q{} {} {} {}", from_x, from_y, (from_x + to_x) / 2, from_y - 20, to_x, from_y)
            : fmt::format("M{} {}L{} {}", from_x, from_y, to_x, rows_.at(message.to).y);
    add_element(add_element(svg, "path", {{"class", is_lost ? "message lost" : "message"}, {"d", path}}), "title", {},
                fmt::format("{} → {}: {}{}", message.from, message.to, plural(message.bytes, "byte"),
                            is_lost ? ", never received" : ""));
  }

  [[nodiscard]] std::string caption() const {
    const auto part = [](std::size_t drawn, std::size_t all, const char* noun) {
      return (drawn < all ? fmt::format("{} of ", drawn) : "") + plural(all, noun);
    };
    const std::string ranks = part(rows_.size(), static_cast<std::size_t>(case_.comm_size()), "rank");
    if (trace_.messages.empty() && trace_.blocks.empty()) return ranks + ". No message or scratch buffer was recorded.";
    return fmt::format("{}, {} (arrows, dashed if never received) and {} (bars). Time runs to the right.", ranks,
                       part(messages_.size(), trace_.messages.size(), "message"),
                       part(blocks_drawn_, trace_.blocks.size(), "scratch buffer"));
  }

  const Finding& finding_;
  const Case& case_;
  const Symptom& symptom_;
  const Trace& trace_;
  const TracedBlock* faulty_block_ = nullptr;
  std::map<int, Row> rows_;
  std::size_t blocks_drawn_ = 0;
  std::vector<const TracedMessage*> messages_;
  std::map<std::int64_t, int> x_of_;  // by step
};

}  // namespace

void add_trace_picture(pugi::xml_node parent, const Finding& finding, std::size_t most_messages) {
  TracePicture(finding, most_messages).draw(parent);
}

}  // namespace collcheck
