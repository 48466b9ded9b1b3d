#include <rlverif/io/region_file.hpp>

#include "../support/catch.hpp"
#include "../support/scratch.hpp"

TEST_CASE("regions of format 1 load, and save to the same text", "[io]") {
  const std::filesystem::path stored = RLVERIF_TEST_FILES "/regions_v1.json";
  const region_set set = load_regions(stored);
  CHECK(set.claim == region_claim::outer);
  CHECK((set.contains(vec<2>{0.4, 0.05}) && set.contains(vec<2, float>{2, 3})));
  CHECK_FALSE((set.contains(vec<2>{0.4, 0.09}) || set.contains(vec<2>{std::nan(""), 2}) || set.contains(vec<1>{2})));
  CHECK(region_set{.dimension = 3}.may_meet(ball(vec<2>::Zero(), 1)));
  CHECK_FALSE(region_set{.dimension = 2}.may_meet(ball(vec<2>::Zero(), 1)));
  const scratch folder;
  save_regions(set, folder.path("again.json"));
  const std::string text = folder.read("again.json");
  CHECK(text == detail::file_bytes(stored, 1000));

  const auto changed = [&](std::string_view from, std::string_view to) {
    return load_regions(folder.write("bad.json", std::string{text}.replace(text.find(from), from.size(), to)));
  };
  CHECK_THROWS_WITH(changed("\"format_version\": 1", "\"format_version\": 2"), says("version 2"));
  CHECK_THROWS_WITH(changed("[0.5,0.25]", "[0.5]"), says("differ in length"));
  CHECK_THROWS_WITH(changed("\"dimension\": 2", "\"dimension\": 3"), says("another dimension"));
  CHECK_THROWS_WITH(changed("\n  ]\n}", ""), says("truncated"));
  CHECK_THROWS_WITH(changed("rlverif-regions", "other"), says("not a file of regions"));
}
