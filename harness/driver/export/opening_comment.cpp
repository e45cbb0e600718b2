// What an exported program says of itself.

#include "common/model/plan.hpp"
#include "driver/export/c_text.hpp"
#include "driver/export/reproducer.hpp"

namespace collcheck {
namespace {

// Messages quote the checked code's own output. A backslash, or the trigraph for one, could join two lines.
std::string harmless(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~' || letter == '\\'; }, '?');
  for (std::size_t at = 0; (at = text.find("?\?/", at)) != std::string::npos;) text.insert(at + 2, " ");
  return text;
}

std::string comment_lines(const std::string& indent, const std::string& text) {
  return laid_out("// " + indent + harmless(text));
}

bool is_padded_pair(const Datatype& type) {
  return type.scalar().group == TypeGroup::pair && type.scalar().has_padding();
}

// False for the shapes that SimGrid is known to get right without collcheck's repairs.
bool may_need_type_repair(const Datatype& type) {
  if (!type.is_derived()) return false;
  const Recipe& recipe = type.recipe();
  if (recipe.members.empty() || recipe.members.front().is_derived()) return true;
  if (recipe.constructor == Constructor::vector) return recipe.numbers[2] < 0;
  if (recipe.constructor == Constructor::resized) return recipe.numbers[0] != 0;
  return recipe.constructor != Constructor::contiguous;
}

}  // namespace

std::vector<std::string> caveats_of(const Reproducer& reproducer) {
  const Case& c = reproducer.c;
  const bool is_real = reproducer.is_real();
  std::vector<std::string> caveats;
  const auto add_if = [&](bool applies, const std::string& sentence) {
    if (applies) caveats.push_back(sentence);
  };
  const auto add_if_given = [&](const char* key, const char* sentence) {
    const std::vector<std::string> values = key_named(key).print(c);
    if (!values.empty()) caveats.push_back(fmt::format("{}={}: {}", key, values.front(), sentence));
  };
  add_if_given("entry", "this program goes through SimGrid's binding, and may meet a fault of that first.");
  if (!is_real)
    add_if_given("timing",
                 "this program staggers the ranks, but delays no message. If the fault needs that, try send=sync.");
  add_if_given("fail", "this program injects no failure, so a fault on that error path does not show.");
  add_if_given("scratch", "this program gives each rank its own scratch, so a fault of sharing it does not show.");
  add_if_given("earlier",
               "a program has one world, so this one leaves the earlier cases out. A fault that needs what they "
               "leave behind does not show.");
  add_if_given("tags", "this program has the library's own MPI_TAG_UB, which may be far higher than 32767.");
  if (is_real) {
    add_if(reproducer.is_moved_to_one_node,
           "collcheck finds the same with all ranks on one node, so the commands ask for no more.");
    add_if(c.call.huge,
           "huge=yes: the program checks samples of each block, and all that it receives takes real memory.");
    add_if(c.send == SendMode::sync, "send=sync: this program leaves it to the library whether a send is buffered.");
  } else {
    add_if_given("poison", "this program does not fill fresh memory. Valgrind sees a read of it whatever it holds.");
    const std::vector<Datatype> types = RankPlan(c).types;
    const std::vector<std::string> doubtful = transformed(filtered(types, may_need_type_repair), &Datatype::text);
    add_if(!doubtful.empty(),
           fmt::format(
               "Plain SimGrid may pack or bound {} wrongly, which collcheck repairs. The program first tries each "
               "derived type in a message to itself. If it prints BAD TYPE, the finding shows only with that repair.",
               fmt::join(std::set(doubtful.begin(), doubtful.end()), " and ")));
    add_if(c.target.family->is_loaded() && std::ranges::any_of(types, is_padded_pair),
           "Plain SimGrid counts the padding of a pair type as data, which collcheck repairs.");
    add_if(!reproducer.code.repaired_calls.empty(), "collcheck repairs SimGrid's " +
                                                        with_commas(reproducer.code.repaired_calls) +
                                                        ". If the outcome differs, try a real MPI.");
    add_if(c.target.is_binding(),
           "collcheck puts a correct algorithm behind the binding. This program runs SimGrid's default there.");
    add_if(reproducer.shows(Kind::error_return) && c.target.is_behind_binding(),
           "Most of SimGrid's bindings discard an error code that is not fatal. Then only its effects can show.");
    add_if(reproducer.shows(Kind::clobber),
           "The program compares bytes, so it misses a write of what was already there.");
    add_if(contains(reproducer.findings, LeakGrowth::once, &Finding::growth),
           "A block that a global points to is no leak to ASan, and to Valgrind only with --show-leak-kinds=all.");
    add_if(reproducer.code.is_prebuilt, "Under smpirun the ranks share the globals of a prebuilt library.");
  }
  add_if(reproducer.shows(Kind::mismatched_free) && (is_real || c.target.family->is_loaded()),
         "Outside collcheck the tmp-buffer API is plain malloc, so mixing it with malloc and free does not show.");
  add_if(reproducer.shows(Kind::misuse),
         "misuse: this program fails only if the library objects to the erroneous call, or if harm follows.");
  add_if(reproducer.has_cut_data,
         "To stay short, the program lacks some of collcheck's data. A fault that needs that does not show.");
  return caveats;
}

std::string opening_comment(const Reproducer& reproducer, int details) {
  std::string text = fmt::format("// {}\n", reproducer.given_line);
  if (!reproducer.refusal.empty()) text += comment_lines("  ", "unsupported: " + reproducer.refusal);
  for (const Finding& finding : reproducer.findings) {
    const std::vector<std::string> lines = finding.message_lines();
    const std::string headline = comment_lines("  ", fmt::format("got {}: {}", name_of(finding.kind()), lines.front()));
    const std::size_t first_end = headline.find('\n');
    text += details < 0 && first_end + 1 < headline.size() ? headline.substr(0, first_end) + "...\n" : headline;
    for (int line = 1; line <= details && line < std::ssize(lines); ++line) text += comment_lines("    ", lines[line]);
  }
  const bool is_clean = reproducer.refusal.empty() && reproducer.findings.empty();
  text += fmt::format("// collcheck finds {} on {}; expected: exit 0. Run here:\n", is_clean ? "nothing" : "this",
                      harmless(reproducer.library));
  for (const std::string& command : launch_commands(reproducer)) text += fmt::format("//   {}\n", command);
  for (const std::string& caveat : caveats_of(reproducer)) text += comment_lines("", caveat);
  return text;
}

}  // namespace collcheck
