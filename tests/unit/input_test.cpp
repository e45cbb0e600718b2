// What people type: datatypes, case lines and suppression files.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/keys.hpp"
#include "driver/generate/generator.hpp"
#include "driver/suppress/suppressions.hpp"
#include "support/suppression_text.hpp"

namespace collcheck {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// The seed is fixed unless RC_PARAMS gives another.
template <class Property>
void expect_property(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  EXPECT_TRUE(rc::check(property));
}

Case arbitrary_case() {
  const Operation operation{&collectives.at(*rc::gen::inRange<std::size_t>(0, collectives.size())),
                            *rc::gen::element(Form::blocking, Form::nonblocking)};
  return Generator({&family_named("simgrid"), operation, "default"}, {}, *rc::gen::arbitrary<std::uint64_t>()).at(0);
}

std::string as_someone_saves_it(const std::vector<std::string>& lines) {
  const auto any_of = [](auto... choices) { return *rc::gen::element<std::string>(choices...); };
  const std::string newline = any_of("\n", "\r\n");
  std::string text = any_of("", "\xEF\xBB\xBF");
  for (const std::string& line : lines) {
    text += any_of("", newline, " \t" + newline, "# a comment" + newline);
    text += any_of("", "  ", "\t");
    const std::size_t comment = std::min(line.find(" # "), line.size());
    for (const char letter : line.substr(0, comment))
      text += letter == ' ' ? any_of(" ", "\t", "   ") : std::string{letter};
    text += line.substr(comment) + any_of("", " ", "\t") + newline;
  }
  return text.substr(0, text.size() - *rc::gen::element<std::size_t>(0, newline.size()));
}

// Random bytes would never get past the first word.
std::string mangled(std::string text) {
  for (int edits = *rc::gen::inRange(1, 5); edits > 0; --edits) {
    const std::size_t at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size() + 1));
    const std::size_t length = *rc::gen::inRange<std::size_t>(0, 4);
    text.replace(at, length,
                 *rc::gen::oneOf(rc::gen::element<std::string>("", "(", ")", ",", "=", "-", "0", "@", "*", "#", " ",
                                                               "\n", "999999", "99999999999999999999"),
                                 rc::gen::arbitrary<std::string>()));
  }
  return text;
}

// The ints that `count` elements send, by their index from the buffer's origin.
std::vector<int> slots_of(const std::string& type, int count) {
  const Datatype parsed = Datatype::parse(type);
  std::vector<int> slots;
  parsed.map().for_each_run(count * parsed.map().size(), [&](const ScalarRun& run) {
    for (int i = 0; i < run.count; ++i) slots.push_back(static_cast<int>(run.offset / 4) + i);
  });
  return slots;
}

TEST(TypeMap, PlacesElementsAsTheStandardDoes) {
  EXPECT_EQ(slots_of("indexed(1@1,1@3,int)", 2), (std::vector{1, 3, 4, 6}));
  EXPECT_EQ(slots_of("resized(int,-8,28)", 3), (std::vector{0, 7, 14}));
  EXPECT_EQ(slots_of("contiguous(2,resized(int,0,12))", 2), (std::vector{0, 3, 6, 9}));
  EXPECT_EQ(slots_of("vector(2,2,3,int)", 2), (std::vector{0, 1, 3, 4, 5, 6, 8, 9}));
  EXPECT_EQ(slots_of("vector(2,1,-2,int)", 2), (std::vector{0, -2, 3, 1}));
  EXPECT_EQ(slots_of("hindexed(1@8,2@-8,int)", 1), (std::vector{2, -2, -1}));
  EXPECT_EQ(slots_of("resized(vector(2,1,3,int),0,8)", 2), (std::vector{0, 3, 2, 5}));
}

TEST(TypeMap, HasTheStandardsBounds) {
  // Size, lower bound, extent, true lower bound, true extent.
  const std::vector<std::pair<std::string, std::array<std::int64_t, 5>>> types = {
      {"contiguous(3,short)", {6, 0, 6, 0, 6}},
      {"contiguous(0,int)", {0, 0, 0, 0, 0}},
      {"vector(2,1,-2,int)", {8, -8, 12, -8, 12}},
      {"hvector(2,1,24,double)", {16, 0, 32, 0, 32}},
      {"indexed(2@3,int)", {8, 12, 8, 12, 8}},
      {"struct(double@0,char@8)", {9, 0, 16, 0, 9}},
      {"resized(vector(2,1,3,int),0,8)", {8, 0, 8, 0, 16}},
      {"contiguous(2,resized(int,-4,12))", {8, -4, 24, 0, 16}}};
  for (const auto& [text, expected] : types) {
    const TypeMap map = Datatype::parse(text).map();
    const ByteRange data = map.data_range(1);
    EXPECT_EQ((std::array{map.size(), map.lb(), map.extent(), data.low, data.size()}), expected) << text;
  }
}

TEST(TypeMap, UnpacksAMessageThatEndsInsideAnElement) {
  const std::array packed = {7, 8, 9};
  std::array<int, 6> spread{};
  Datatype::parse("vector(2,1,2,int)")
      .map()
      .unpack(reinterpret_cast<const std::byte*>(packed.data()), reinterpret_cast<std::byte*>(spread.data()),
              sizeof packed);
  EXPECT_EQ(spread, (std::array{7, 0, 8, 9, 0, 0}));
}

TEST(CaseLine, LeavesDefaultsOutAndTakesAnySpelling) {
  EXPECT_EQ(case_line(parse_case("user/reduce/f ranks=1 root=0 count=1 type=MPI_INT op=SUM in_place=no # why")),
            "user/reduce/f");
  for (const std::string type : {"MPI_UNSIGNED_LONG", "UNSIGNED_LONG", "unsigned_long"})
    EXPECT_EQ(case_line(parse_case("user/reduce/f op=MPI_MAX type=" + type)),
              "user/reduce/f type=unsigned_long op=max");
}

TEST(CaseLine, SaysWhatIsIllegal) {
  const std::vector<std::pair<std::string, std::string>> lines = {
      {"user/reduce/f cuont=2", "did you mean 'count'"},
      {"user/reduce/f count=1 count=2", "twice"},
      {"user/reduce/f ranks=3 nodes=0,0", "nodes lists 2"},
      {"user/reduce/f ranks=3 comm=0,1 root=2", "outside the communicator"},
      {"user/reduce/f ranks=3 comm=0,0", "twice"},
      {"user/reduce/f type=char", "illegal"},
      {"user/reduce/f type=contiguous(2,int)", "illegal"},
      {"user/bcast/f in_place=yes", "takes no in_place"},
      {"user/bcast/f type=resized(contiguous(2,int),0,4)", "overlap"},
      {"user/bcast/f type=hindexed(1@2,int)", "misaligns"},
      {"user/bcast/f alt_type=float", "signature"},
      {"user/bcast/f ranks=100000", "16384"}};
  for (const auto& line : lines)
    EXPECT_THAT([&] { parse_case(line.first); }, ThrowsMessage<InputError>(HasSubstr(line.second))) << line.first;
}

TEST(CaseLine, ReadsBackWhatItPrintsHoweverTheFileIsSaved) {
  expect_property([] {
    const std::vector<Case> cases = {arbitrary_case(), arbitrary_case()};
    std::vector<Case> read;
    for_each_line(as_someone_saves_it({case_line(cases[0]), case_line(cases[1]) + " # a remark"}), "file",
                  [&](std::string_view line, int /*number*/) { read.push_back(parse_case(line)); });
    RC_ASSERT(read == cases);
  });
}

TEST(CaseLine, GarbageIsRefusedOrReadsAsALegalCase) {
  expect_property([] {
    std::optional<Case> read;
    try {
      read = parse_case(mangled(case_line(arbitrary_case())));
    } catch (const InputError& error) {
      RC_SUCCEED(error.what());
    }
    RC_ASSERT(parse_case(case_line(*read)) == *read);
  });
}

std::string arbitrary_entry() {
  return arbitrary_case().target.text() + " " + *rc::gen::elementOf(kind_names()) + " " +
         *rc::gen::element<std::string>("f", "f:malloc#2", "helper:new[]#1<ns::f#3") +
         *rc::gen::element<std::string>("", " in_place=yes", " ranks>=2 count<=7 op=max scalar=double") + " # a reason";
}

TEST(SuppressionFile, ReadsTheSameHoweverItIsSaved) {
  expect_property([] {
    const std::vector<std::string> lines = {arbitrary_entry(), arbitrary_entry()};
    const std::vector<Suppression> entries = parse_suppressions(as_someone_saves_it(lines), "file");
    std::vector<std::string> read;
    for (const Suppression& entry : parse_suppressions(print_suppressions(entries, {{&simulator, "abc"}}), "file"))
      read.push_back(entry.line() + " # " + entry.reason);
    RC_ASSERT(read == lines);
  });
}

TEST(SuppressionFile, GarbageIsRefusedWithItsLine) {
  expect_property([] {
    try {
      parse_suppressions(mangled(arbitrary_entry()), "file");
    } catch (const InputError& error) {
      RC_ASSERT(std::string_view(error.what()).starts_with("file:"));
    }
  });
}

TEST(SuppressionFile, EntryMatchesOnlyItsTargetKindSiteAndConditions) {
  const SuppressionSet known(parse_suppressions("user/reduce/f leak f:malloc#1 ranks>=2 scalar=MPI_INT # why", "file"),
                             {});
  const Signature leak{Kind::leak, Site::parse("f:malloc#1")};
  EXPECT_TRUE(known.match(parse_case("user/reduce/f ranks=2"), leak));
  EXPECT_FALSE(known.match(parse_case("user/reduce/f"), leak));
  EXPECT_FALSE(known.match(parse_case("user/reduce/f ranks=2 type=long"), leak));
  EXPECT_FALSE(known.match(parse_case("user/reduce/g ranks=2"), leak));
  EXPECT_FALSE(known.match(parse_case("user/reduce/f ranks=2"), {Kind::leak, Site::parse("f:malloc#2")}));
  EXPECT_FALSE(known.match(parse_case("user/reduce/f ranks=2"), {Kind::overflow, Site::parse("f:malloc#1")}));
}

TEST(SuppressionFile, SiteMayHaveAnyCaller) {
  const auto entries = parse_suppressions("library-build aa\nmpich/bcast/a leak f:malloc#1<* anywhere # why", "file");
  EXPECT_THAT(print_suppressions(entries, {}), testing::HasSubstr(" f:malloc#1<* anywhere "));
  const auto matches = [&](const char* build, const char* site) {
    return SuppressionSet(entries, {{&engine_named("mpich"), build}})
        .match(parse_case("mpich/gather/b"), {Kind::leak, Site::parse(site)})
        .has_value();
  };
  EXPECT_TRUE(matches("aa", "f:malloc#1<MPI_Gather"));
  EXPECT_FALSE(matches("aa", "f:malloc#2<MPI_Gather"));
  EXPECT_TRUE(matches("bb", "f:malloc#2<MPI_Gather"));
  EXPECT_FALSE(matches("bb", "g:malloc#1<f"));
}

TEST(SuppressionFile, EntryListsTheWaysOfOneCause) {
  const std::string line =
      "simgrid/reduce/a,b,bcast/c wrong-result,clobber . gaps=yes | simgrid/reduce/a overflow f in_place=yes anywhere";
  const std::vector<Suppression> entries = parse_suppressions(line + " # why", "file");
  EXPECT_THAT(print_suppressions(entries, {}), testing::HasSubstr("format 4\n" + line + "  # why\n"));
  const SuppressionSet known(entries, {});
  const std::string gaps = " type=resized(int,0,8)";
  EXPECT_TRUE(known.match(parse_case("simgrid/bcast/c" + gaps), {Kind::clobber, Site::parse("bcast__c")}));
  EXPECT_TRUE(
      known.match(parse_case("simgrid/bcast/automatic" + gaps), {Kind::clobber, Site::parse("bcast__automatic")}));
  EXPECT_FALSE(known.match(parse_case("simgrid/bcast/c"), {Kind::clobber, Site::parse("bcast__c")}));
  EXPECT_FALSE(known.match(parse_case("simgrid/bcast/b" + gaps), {Kind::clobber, Site::parse("bcast__b")}));
  EXPECT_FALSE(known.match(parse_case("simgrid/gather/d" + gaps), {Kind::clobber, Site::parse("bcast__c")}));
  EXPECT_TRUE(known.match(parse_case("simgrid/allreduce/d in_place=yes"), {Kind::overflow, Site::parse("f")}));
  EXPECT_FALSE(known.match(parse_case("simgrid/allreduce/d"), {Kind::overflow, Site::parse("f")}));
  EXPECT_FALSE(known.match(parse_case("mpich/allreduce/d in_place=yes"), {Kind::overflow, Site::parse("f")}));
}

TEST(SuppressionFile, EntryForAnOpMatchesThroughoutItsLibrary) {
  const SuppressionSet known(
      parse_suppressions("mpich/allreduce/default wrong-result MPI_Reduce_local op=max # why", "file"), {});
  const Signature of_op{Kind::wrong_result, Site::parse("MPI_Reduce_local")};
  EXPECT_TRUE(known.match(parse_case("mpich/iscan/tsp_tree op=max"), of_op));
  EXPECT_FALSE(known.match(parse_case("mpich/iscan/tsp_tree op=min"), of_op));
  EXPECT_FALSE(known.match(parse_case("openmpi/allreduce/default op=max"), of_op));
  EXPECT_FALSE(known.match(parse_case("mpich/allreduce/default op=max"),
                           {Kind::wrong_result, Site::parse("allreduce__default")}));
}

TEST(SuppressionFile, EntryForUnsetMemoryMatchesOnlyItsOwnPlaceUnderValgrind) {
  const SuppressionSet known(parse_suppressions("user/reduce/f uninitialized wrong-result~f # why", "file"), {});
  const Case c = parse_case("user/reduce/f");
  EXPECT_TRUE(known.match(c, {Kind::wrong_result, Site::parse("f")}));
  EXPECT_TRUE(known.match(c, {Kind::uninitialized, Site::parse("f")}));
  EXPECT_FALSE(known.match(c, {Kind::uninitialized, Site::parse("f:load#2")}));
  const SuppressionSet by_valgrind(parse_suppressions("user/reduce/f uninitialized f:load#2 # why", "file"), {});
  EXPECT_FALSE(by_valgrind.match(c, {Kind::uninitialized, Site::parse("wrong-result~f")}));
}

TEST(SuppressionFile, EachLibraryHasABuildOfItsOwn) {
  const LibraryBuilds builds = {{&simulator, "aa"}, {&engine_named("mpich"), "bb"}};
  const std::string text = print_suppressions(
      parse_suppressions("mpich/bcast/a leak f:malloc#1 # why\nsimgrid/bcast/a leak f:malloc#1 # why", "file"), builds);
  EXPECT_THAT(text, testing::ContainsRegex("library-build bb\nmpich/.*library-build aa\nsimgrid/"));
  const Signature other_call{Kind::leak, Site::parse("f:malloc#2")};
  const SuppressionSet known(parse_suppressions(text, "file"), {{&simulator, "cc"}, {&engine_named("mpich"), "bb"}});
  EXPECT_FALSE(known.match(parse_case("mpich/bcast/a"), other_call));
  EXPECT_TRUE(known.match(parse_case("simgrid/bcast/a"), other_call));
}

TEST(SuppressionFile, CoversAnInnerAlgorithmOnlyWhereItIsChosen) {
  const SuppressionSet known(parse_suppressions("simgrid/bcast/a wrong-result . ranks>=9 # why", "file"), {});
  const Signature wrong{Kind::wrong_result, Site::parse("allreduce__b")};
  EXPECT_TRUE(known.match(parse_case("simgrid/allreduce/b inner=bcast/a"), wrong));
  EXPECT_FALSE(known.match(parse_case("simgrid/allreduce/b inner=bcast/c"), wrong));
  EXPECT_FALSE(known.match(parse_case("simgrid/allreduce/b ranks=9"), wrong));
  EXPECT_FALSE(
      known.match(parse_case("simgrid/allreduce/b inner=bcast/a"), {Kind::deadlock, Site::parse("allreduce__b")}));
}

TEST(SuppressionFile, ForeseesOnlyFaultsThatEndAProcess) {
  const SuppressionSet known(parse_suppressions("simgrid/reduce/a crash f ranks=2 # why\n"
                                                "simgrid/reduce/a wrong-result f ranks=3 # why\n"
                                                "simgrid/reduce/binding overflow f in_place=yes # why",
                                                "file"),
                             {});
  const auto is_an_end = [](Kind kind) { return has(kind, KindFact::ends_case); };
  EXPECT_TRUE(known.foreseen_end_of(parse_case("simgrid/reduce/a ranks=2"), is_an_end));
  EXPECT_TRUE(known.foreseen_end_of(parse_case("simgrid/reduce/b in_place=yes"), is_an_end));
  EXPECT_FALSE(known.foreseen_end_of(parse_case("simgrid/reduce/a ranks=3"), is_an_end));
  EXPECT_FALSE(known.foreseen_end_of(parse_case("simgrid/reduce/b ranks=2"), is_an_end));
}

TEST(Sites, PrintAsTheyWereReadAndKnowTheirOuterFunction) {
  for (const auto& [text, function] : {std::pair("f", "f"),
                                       {"f:malloc#1", "f"},
                                       {"g:new[]#1<a::f#2", "a::f"},
                                       {"crash~A::~A:free#1", "A::~A"},
                                       {"f:free#01<*", "f"},
                                       {"f<", ""}}) {
    EXPECT_EQ(Site::parse(text).text(), text);
    EXPECT_EQ(Site::parse(text).outer_function(), function);
  }
}

}  // namespace
}  // namespace collcheck
