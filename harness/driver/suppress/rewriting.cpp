// Changes a suppression file line by line, so that all else stays as its owner wrote it.
#include <fmt/core.h>

#include <iterator>
#include <list>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/suppress/suppressions.hpp"

namespace collcheck {
namespace {

struct FileLine {
  std::string text;
  std::string ending;
  SuppressionFile says;    // at most one thing
  std::string entry_line;  // as Suppression::line spells it
  std::string build;       // that is in force after it

  [[nodiscard]] const Suppression* entry() const { return says.entries.empty() ? nullptr : says.entries.data(); }
};

bool is_of_records(const FileLine& line) { return !line.says.records.empty() || line.text == records_heading; }

bool is_as_wide(const Way& old, Way way) {
  const auto is_needed = [&](const Condition& condition) { return contains(way.conditions, condition); };
  if (old.target != way.target || old.signature != way.signature || !std::ranges::all_of(old.conditions, is_needed))
    return false;
  way.conditions = old.conditions;
  way.is_anywhere |= old.is_anywhere;
  way.seen_by = old.seen_by;
  return Suppression{{way}}.line() == Suppression{{old}}.line();
}

class SuppressionText {
 public:
  SuppressionText(std::string_view content, const LibraryBuilds& builds) : builds_(builds) {
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    if (content.starts_with(mark)) start_ = mark;
    for (content.remove_prefix(start_.size()); !content.empty();) {
      const std::size_t end = std::min(content.find_first_of("\r\n"), content.size());
      const std::string_view ending = content.substr(end, content.substr(end).starts_with("\r\n") ? 2 : 1);
      if (lines_.empty() && !ending.empty()) ending_ = ending;
      insert(lines_.end(), std::string(content.substr(0, end)))->ending = ending;
      content.remove_prefix(end + ending.size());
    }
  }

  void drop(const Suppression& entry) {
    lines_.remove_if([wanted = entry.line()](const FileLine& line) { return line.entry_line == wanted; });
  }

  void add(const SuppressionChanges::Addition& addition) {
    const Suppression& entry = addition.entry;
    std::vector<Place> replaced;
    for (const Suppression& old : addition.replaced) {
      const auto place = find(old);
      if (place != lines_.end() && !contains(replaced, place)) replaced.push_back(place);
    }
    if (replaced.empty() ? covers(entry) : replaced.size() == 1 && replaced.front() == find(entry)) return;
    const std::string build = entry.library_build.empty() ? build_of(entry.target(), builds_) : entry.library_build;
    const bool stays = !replaced.empty() && (build.empty() || build == build_before(replaced.front()));
    const auto added = insert(stays ? replaced.front() : place_for(entry, build), entry.line_with_reason());
    for (const Place& old : replaced) {
      if (old->entry()->reason != entry.reason) insert(added, "# also: " + old->entry()->reason);
      lines_.erase(old);
    }
    declare_newest_format();
  }

  void add(const PassRecord& record) {
    bool is_there = false;
    for (FileLine& line : lines_) {
      for (PassRecord& old : line.says.records) {
        if (old.target != record.target || old.series != record.series) continue;
        is_there = true;
        if (!record.origin.empty() || old.line() == record.line()) continue;
        const std::size_t comment = line.text.find('#');
        line.text = record.line() + (comment == std::string::npos ? "" : "  " + line.text.substr(comment));
        old = record;
      }
    }
    if (is_there) return;
    auto place = after_last(is_of_records);
    if (!place) place = std::next(insert(lines_.end(), std::string(records_heading)));
    insert(*place, record.line());
    declare_newest_format();
  }

  [[nodiscard]] std::string text() const {
    std::string all = start_;
    for (const FileLine& line : lines_)
      all += line.text + (line.ending.empty() && &line != &lines_.back() ? ending_ : line.ending);
    return all;
  }

 private:
  using Place = std::list<FileLine>::iterator;

  Place insert(Place before, const std::string& text) {
    FileLine line{text, ending_, SuppressionFile::parse(text, "")};
    if (line.entry() != nullptr) line.entry_line = line.entry()->line();
    line.build = line.says.library_build.empty() ? build_before(before) : line.says.library_build;
    return lines_.insert(before, std::move(line));
  }

  std::string build_before(Place place) { return place == lines_.begin() ? "" : std::prev(place)->build; }

  Place find(const Suppression& entry) { return std::ranges::find(lines_, entry.line(), &FileLine::entry_line); }

  template <class Predicate>
  std::optional<Place> after_last(Predicate predicate) {
    const auto last = std::find_if(lines_.rbegin(), lines_.rend(), predicate);
    return last == lines_.rend() ? std::nullopt : std::optional(last.base());
  }

  // An entry from another file has a reason that someone may have written, so only its like covers it.
  bool covers(const Suppression& entry) {
    if (!entry.origin.empty()) return find(entry) != lines_.end();
    return std::ranges::all_of(entry.ways, [&](const Way& way) {
      return std::ranges::any_of(lines_, [&](const FileLine& line) {
        return line.entry() &&
               std::ranges::any_of(line.entry()->ways, [&](const Way& old) { return is_as_wide(old, way); });
      });
    });
  }

  // After the entry whose target comes next before its own, so that a sorted file stays so. Or else after all entries.
  Place place_for(const Suppression& entry, const std::string& build) {
    const std::string target = entry.target().text();
    std::optional<Place> place;
    std::string nearest;
    for (auto line = lines_.begin(); line != lines_.end(); ++line) {
      if (line->entry() == nullptr || (!build.empty() && build != line->build)) continue;
      if (const std::string other = line->entry()->target().text(); nearest <= other && other <= target) {
        nearest = other;
        place = std::next(line);
      }
    }
    if (place) return *place;
    const auto is_of_entries = [](const FileLine& line) { return line.entry() || !line.says.library_build.empty(); };
    const auto end = after_last(is_of_entries).value_or(std::ranges::find_if(lines_, is_of_records));
    if (!build.empty() && build != build_before(end)) insert(end, "library-build " + build);
    return end;
  }

  void declare_newest_format() {
    const auto line = std::ranges::find_if(lines_, [](const FileLine& each) { return each.says.format > 0; });
    if (line == lines_.end()) {
      insert(lines_.begin(), fmt::format("format {}", newest_format));
    } else {
      line->text.replace(line->text.find(std::to_string(line->says.format)), 1, std::to_string(newest_format));
      line->says.format = newest_format;
    }
  }

  const LibraryBuilds& builds_;
  std::string start_;
  std::string ending_ = "\n";
  std::list<FileLine> lines_;
};

}  // namespace

std::string rewritten_suppressions(std::string_view content, std::string_view file_name,
                                   const SuppressionChanges& changes, const LibraryBuilds& builds) {
  SuppressionFile::parse(content, file_name);  // for the name and number of a bad line
  SuppressionText file(content.empty() ? print_suppressions({}, {}) : std::string(content), builds);
  for (const Suppression& entry : changes.dropped) file.drop(entry);
  for (const SuppressionChanges::Addition& addition : changes.added) file.add(addition);
  for (const PassRecord& record : changes.records) file.add(record);
  return file.text();
}

}  // namespace collcheck
