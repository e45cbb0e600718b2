#include "driver/cli/green_record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

// Beside the code and the options, what decides a target's verdict.
std::string terms_of(const Target& target, const Results& results) {
  const CodeLocation& code = target.code;
  std::string terms = fmt::format("{} {} {} {} {}", code.symbol, code.cleanup, code.parameters, target.allows_kept,
                                  code.clobbers_input);
  for (const Restriction& restriction : target.restrictions) terms += "\n" + conditions_text(restriction.conditions);
  const auto may_cover_it = [&](const Way& way) {
    return way.target == target.name || way.is_anywhere || way.signature.site == site_of_ops() ||
           (way.target.family == target.name.family && target.name.family->has_binding);
  };
  for (const SuppressionUse& use : results.suppressions) {
    if (std::ranges::any_of(use.entry.ways, may_cover_it)) terms += "\n" + use.entry.line();
  }
  for (const PassRecord& record : results.pass_records) {
    if (record.target == target.name) terms += "\n" + record.line();
  }
  return terms;
}

std::string skipped_remark(const std::vector<TargetName>& skipped, const std::string& file) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names = transformed(skipped, &TargetName::text);
  names.resize(std::min(names.size(), most_named));
  if (skipped.size() > most_named) names.emplace_back("more that --json lists");
  return fmt::format("skipped {}, unchanged since the green run in {}: {}", plural(std::ssize(skipped), "target"), file,
                     fmt::join(names, ", "));
}

}  // namespace

GreenRecord::GreenRecord(const Options& options) : options_(options) {
  if (options.only_changed.empty()) return;
  if (is_stream(options.only_changed)) throw InputError("--only-changed takes a file that can be read again");
  if (std::filesystem::exists(options.only_changed)) recorded_ = parse(read_text_file(options.only_changed));
}

GreenRecord::Hashes GreenRecord::parse(std::string_view content) const {
  Hashes hashes;
  for_each_line(content, options_.only_changed, [&](std::string_view line, int /*number*/) {
    const std::vector<std::string> words = split_words(line);
    if (words.size() != 3 || words[0] != green_word)
      throw InputError("this is no line that --only-changed has written; give it a file of its own");
    hashes[words[1]] = words[2];
  });
  return hashes;
}

void GreenRecord::skip_unchanged(std::vector<Target>& targets, Catalog& catalog, Results& results) {
  if (options_.only_changed.empty()) return;
  const std::string run = fmt::format("{} {} {}", options_.command, options_.seed, options_.deciding_words);
  std::erase_if(targets, [&](const Target& target) {
    const std::optional<std::uint64_t> code = catalog.code_hash(target);
    if (!code) return false;
    const std::string name = target.name.text();
    current_[name] = fmt::format("{:016x}", Random({*code, stable_hash(run + terms_of(target, results))}).next());
    if (recorded_[name] != current_[name]) return false;
    results.skipped.push_back(target.name);
    return true;
  });
  if (!results.skipped.empty())
    results.remarks.insert(results.remarks.begin(), skipped_remark(results.skipped, options_.only_changed));
}

void GreenRecord::write(const Results& results) const {
  if (options_.only_changed.empty()) return;
  update_whole(options_.only_changed, [&](const std::string& content) {
    Hashes hashes = parse(content);
    for (const Tally& tally : results.targets) {
      const auto current = current_.find(tally.target.text());
      if (current != current_.end() && tally.is_whole()) hashes[current->first] = current->second;
    }
    std::string text =
        "# For collcheck --only-changed, which writes this file anew. Delete it to check every target.\n";
    for (const auto& [name, hash] : hashes) text += fmt::format("{} {} {}\n", green_word, name, hash);
    return text;
  });
}

}  // namespace collcheck
