// No output costs the user a file, an entry or a comment, and each printed command can be pasted.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <thread>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/shell_words.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class OutputFiles : public Sandbox {
 protected:
  static std::string barriers(const std::string& leak_of_a = "malloc(8);") {
    return "#include <mpi.h>\n#include <stdlib.h>\nint a(MPI_Comm comm) { " + leak_of_a +
           " return MPI_Barrier(comm); }\nint b(MPI_Comm comm) { malloc(8); return MPI_Barrier(comm); }\n";
  }

  void SetUp() override { write("mine.c", barriers()); }

  // In it, `collcheck` is the program, and `check SYMBOL OPTION...` runs a few cases of that barrier.
  Outcome shell(const std::string& script) {
    const std::string check =
        R"(collcheck() { "$0" "$@"; }
        check() { s=$1; shift; collcheck run -j1 --source mine.c --entry barrier=$s --cases 6 --set ranks=2 "$@"; })";
    return execute({"sh", "-c", check + "\n" + script, COLLCHECK_PROGRAM});
  }

  void expect_all_refused(const std::vector<std::string>& scripts, const std::string& cause) {
    const std::string listing = "find . -type f ! -name .output -exec cksum {} + | sort";
    const std::string before = shell(listing).output;
    for (const std::string& script : scripts) {
      const Outcome outcome = shell(script);
      EXPECT_EQ(outcome.status, 2) << script;
      EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr(cause), Not(HasSubstr(" passed")))) << script;
    }
    EXPECT_EQ(shell(listing).output, before);
  }
};

TEST_F(OutputFiles, NoOptionReplacesASourceUnderAnyName) {
  write("other.c", "int unused;\n");
  write("other.h", "#define UNUSED 1\n");
  write("table", "/* empty */\n");
  shell("ln -s other.c soft.json && ln mine.c hard.json && ln other.h header.txt && mkdir d");
  expect_all_refused({"check a --json mine.c", "check a --junit d/../mine.c", "check a --html soft.json",
                      "check a --json hard.json", "check a --write-cases header.txt", "check a --json - >>mine.c",
                      "check a --write-suppressions other.h", "check a --cflags '-include table' --json table",
                      "collcheck list --json other.c", "collcheck export bundled/barrier/dissemination -o other.c"},
                     "would replace the source file");
}

TEST_F(OutputFiles, NorAnInputOfAnotherKindNorAnotherOutput) {
  write("known.txt", "# mine\nuser/barrier/a leak a:malloc#1 # why\n");
  write("cases.txt", "user/barrier/a ranks=2\n");
  write("empty", "");
  write("commands", R"([{"directory": ".", "file": "mine.c", "command": "cc mine.c"}])");
  write("project", "compile_commands = 'commands'\nsuppressions = 'later.txt'\n");
  write("library", std::string("\177ELF\0", 5));
  write("bug.xml", "<platform/>\n");
  write("notes", "my notes\n");
  expect_all_refused({"check a --json known.txt", "check a --write-cases known.txt", "check a --html library",
                      "check a --write-suppressions cases.txt", "check a --suppressions empty --json empty",
                      "collcheck replay empty --junit empty", "check a --project project --json project",
                      "check a --project project --json commands", "check a --project project --json later.txt",
                      "collcheck export simgrid/barrier/default -o bug.c"},
                     " replace ");
  expect_all_refused({"check a --write-cases notes", "check a --write-suppressions notes"}, "notes:1: ");
  shell("ln -s new link");
  expect_all_refused({"check a --json new --junit ./new", "check a --json link --write-cases new",
                      "check a --json - --html /dev/stdout"},
                     "name one file");
  expect_all_refused({"check a --json - --junit - >/dev/null"}, "both ask for standard output");
}

TEST_F(OutputFiles, AnEarlierOutputIsReplacedThroughItsLinkAndKeepsItsMode) {
  const std::string all =
      "check a --json link --junit r.xml --html r.html --write-suppressions k --write-cases c; [ $? = 1 ] && "
      "collcheck export simgrid/barrier/default -o bug.c";
  ASSERT_EQ(shell("mkdir d && ln -s d/r.json link; " + all).status, 0);
  const Outcome again = shell("echo old >link; chmod 604 d/r.json; " + all);
  EXPECT_EQ(again.status, 0) << again.output;
  EXPECT_EQ(shell("stat -c %a d/r.json; readlink link; ls -A d").output, "604\nd/r.json\nr.json\n");
  EXPECT_THAT(read("link"), HasSubstr("\"leak\""));
  expect_all_refused({"check a --json r.html", "check a --html r.xml", "check a --junit link"}, "would replace");
}

TEST_F(OutputFiles, AFailedWriteLeavesTheOldContentAndCostsNoOtherOutput) {
  write("list.json", "old");
  // A limit on file size stands for a full disk.
  const auto write_past_limit = [&] {
    const rlimit small{16, 16};
    setrlimit(RLIMIT_FSIZE, &small);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    try {
      write_whole(directory() / "list.json", std::string(100, 'x'));
    } catch (const HarnessError&) {
      _exit(3);
    }
  };
  EXPECT_EXIT(write_past_limit(), testing::ExitedWithCode(3), "");
  EXPECT_EQ(read("list.json"), "old");
  EXPECT_EQ(shell("check a --json /dev/full --junit /dev/fd/5 5>r.xml").status, 3);
  EXPECT_THAT(read("r.xml"), HasSubstr("</testsuites>"));
  EXPECT_THROW(update_whole(directory() / "new", [](const std::string&) -> std::string { throw HarnessError("no"); }),
               HarnessError);
  EXPECT_EQ(shell("ls -A").output, ".output\nlist.json\nmine.c\nr.xml\n");
}

TEST_F(OutputFiles, ADashIsStandardOutputAloneAndStreamsStayStreams) {
  const Outcome outcome = shell(
      "mkfifo pipe; timeout 60 cat pipe >piped & "
      "check a --json - --junit pipe --html /dev/null --write-cases /dev/null >out; wait; test -p pipe");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, StartsWith("leak  user/barrier/a"));
  EXPECT_EQ(nlohmann::json::parse(read("out")).at("findings").size(), 1U);
  EXPECT_THAT(read("piped"), HasSubstr("</testsuites>"));
  EXPECT_THAT(shell("check a --write-cases /dev/stdout").output, testing::EndsWith("  # leak\n"));
  EXPECT_THAT(shell("collcheck list 'bundled/scan/*' --json - 2>/dev/null").output, StartsWith("{\n"));

  shell("mkdir new; collcheck export 'simgrid/barrier/default ranks=2' -o - >new/bug.c");
  EXPECT_EQ(shell("ls new; ls bug.* - 2>/dev/null").output, "bug.c\n");
  const Outcome pasted = shell("cd new && sed -n 's|^//   ||p' bug.c | sh -e && ls");
  EXPECT_EQ(pasted.output, "bug\nbug.c\nbug.hosts\nbug.xml\n");
}

TEST_F(OutputFiles, RewritingKeepsAllButAnEntryWhoseFaultIsGone) {
  const std::string own =
      "# mine\nformat 4\n\nuser/scan/z leak f # by hand\n# last\nuser/barrier/a crash f # by hand\n";
  write("known.txt", own);
  shell("check a --write-suppressions known.txt; sed -i 's/  # /  # ticket 7: /' known.txt");
  const std::string first = read("known.txt");
  EXPECT_THAT(first, testing::AllOf(StartsWith(own + "user/barrier/a leak "), HasSubstr("\npassed user/barrier/a")));
  EXPECT_EQ(shell("check a --write-suppressions known.txt").status, 1);
  EXPECT_EQ(shell("check a --suppressions known.txt --write-suppressions known.txt").status, 0);
  EXPECT_EQ(read("known.txt"), first);

  write("mine.c", barriers(""));
  shell("check b --write-suppressions known.txt");
  EXPECT_THAT(read("known.txt"), HasSubstr("ticket 7"));
  EXPECT_THAT(shell("check a --write-suppressions known.txt").output, HasSubstr("known.txt:7 is dropped"));
  EXPECT_THAT(read("known.txt"), StartsWith(own + "user/barrier/b leak "));
}

TEST_F(OutputFiles, RunsThatWriteOneFileLoseNothing) {
  write("mine.c", barriers("int size; MPI_Comm_size(comm, &size); if (size % 2) malloc(8);"));
  const auto run_of_a = [](const std::string& options) {
    return "collcheck run -j1 --source mine.c --entry barrier=a --cases 12 --set ranks=1..4 " + options;
  };
  const std::string both = " --write-suppressions known.txt --write-cases cases.txt & ";
  shell(run_of_a("--shard 1/2" + both) + run_of_a("--shard 2/2" + both) + "check b" + both + "wait");
  for (const char* file : {"known.txt", "cases.txt"})
    EXPECT_THAT(read(file), testing::AllOf(HasSubstr("user/barrier/a "), HasSubstr("user/barrier/b ")));
  shell(run_of_a("--write-suppressions whole.txt"));
  const std::string whole = read("whole.txt");
  EXPECT_THAT(read("known.txt"), HasSubstr(whole.substr(whole.find("\npassed "))));

  // Those runs seldom write in the same instant.
  const auto add_lines = [&] {
    for (int line = 0; line < 10; ++line)
      update_whole(directory() / "lines", [](const std::string& old) { return old + "\n"; });
  };
  std::vector<std::jthread> writers(4);
  for (std::jthread& writer : writers) writer = std::jthread(add_lines);
  writers.clear();
  EXPECT_EQ(read("lines").size(), 40U);
}

TEST_F(OutputFiles, AnyWordSurvivesAShell) {
  for (const std::string word : {"a b", "it's \"$x\" `y` \\ !z", "-\t%s\r", "a\nb\n\n", "\xFF*/", "caf\xC3\xA9", ""}) {
    EXPECT_THAT(readable_word(word), Not(testing::ContainsRegex("[\t\r\n\xFF]")));
    for (const char* program : {"sh", "bash"})
      EXPECT_EQ(execute({program, "-c", "printf %s. " + readable_word(word)}).output, word + ".");
  }
  EXPECT_EQ(readable_word("caf\xC3\xA9"), "'caf\xC3\xA9'");
}

TEST_F(OutputFiles, TheReplayCommandOfEachReportCanBePasted) {
  const std::string source = write("-a  b'\"$(touch pwned)<&\t\xFF\n*/mine.c", barriers());
  const Outcome found = collcheck({"replay", "user/barrier/a ranks=2", "--source=" + source, "--entry", "barrier=a",
                                   "--junit", "r.xml", "--html", "r.html"});
  ASSERT_EQ(found.findings.size(), 1U) << found.output;
  const std::string command = found.findings.front().at("replay");
  EXPECT_THAT(found.output, HasSubstr("\n  " + command + "\n"));
  pugi::xml_document junit;
  junit.load_string(read("r.xml").c_str());
  EXPECT_THAT(junit.select_node("//failure").node().text().get(), HasSubstr("\n  " + command + "\n"));
  const std::string page = read("r.html");
  pugi::xml_document code;
  code.load_string(page.substr(page.rfind("<code>", page.find(" replay '"))).c_str());
  EXPECT_EQ(code.child("code").text().get(), command);
  EXPECT_THAT(shell(command).output, StartsWith("leak  user/barrier/a"));
  EXPECT_EQ(shell("find . -name pwned").output, "");
}

}  // namespace
}  // namespace collcheck::test
