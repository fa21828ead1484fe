#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "formats/trace/trace_file.h"
#include "support/cases.h"
#include "support/networks.h"
#include "support/scratch.h"

namespace q7::test {
namespace {

std::string reprinted(const std::string& text) {
  return print_trace(parse_trace(TextFile("t.trace", text)));
}

TEST_CASE("a trace of format 1 opens whole, and passes") {
  const std::string path = data_path("formats/trace-1.trace");
  CHECK(print_trace(read_trace(path)) == read_file(path));
  CHECK(Scratch().q7({"replay", path}).status == 0);
}

TEST_CASE("a trace may be spelled as people save it") {
  const std::string plain = reprinted("device max78000\nwrite 50400000 a b\nwait\n");
  CHECK(
      reprinted(
          "\xef\xbb\xbf# note\r\n\r\n DEVICE\tMAX78000\r\nWrite 0x50400000  0xA B # two\r\nwait") ==
      plain);
}

TEST_CASE("a faulty trace is refused at its line") {
  const std::vector<std::pair<std::string, std::string_view>> faults{
      {"", "the trace is empty"},
      {"wait", "t.trace:1:1: error: a bus trace starts by naming its device"},
      {"device max78001", "t.trace:1:8: error: `max78001` is not a device"},
      {"# q7 bus trace 2\ndevice 85", "later format"},
      {"device 85\nwrite 50400000 1g", "t.trace:2:16: error: `1g` is not a hexadecimal number"},
      {"device 85\nwrite 50400000 100000000", "of 32 bits"},
      {"device 85\nwrite8 50180001 100", "of 8 bits"},
      {"device 85\nexpect 50400000 ff", "too few arguments"},
      {"device 85\nwait 1", "too many arguments"},
      {"device 85\ndevice 85", "not a command here"}};
  for (const auto& fault : faults)
    CHECK_MENTIONS(refusal([&] { reprinted(fault.first); }), fault.second);
}

TEST_CASE("replay explains each layer, and its status is the verdict") {
  Scratch scratch;
  const std::string recording = network_case("stream-hwc", "max78000").recording();
  const Finished passed = scratch.q7({"replay", recording, "--explain"});
  CHECK(passed.status == 0);
  for (const std::string_view part :
       {"layer 0: 2x20x20 -> 6x20x20", "from the FIFO, streaming through a ring",
        "max pool 2x2 stride 2", "PASS"})
    CHECK_MENTIONS(passed.out, part);

  Trace trace = read_trace(recording);
  trace.commands.back().values.back() ^= 1;
  const Finished failed =
      scratch.q7({"replay", scratch.write("wrong.trace", print_trace(trace)), "--json"});
  CHECK(failed.status == 1);
  CHECK_MENTIONS(failed.err, "written by layer");
  CHECK(nlohmann::json::parse(failed.out)["words_wrong"] == 1);

  const std::string packed = read_file(recording);
  CHECK(
      scratch.q7({"replay", scratch.write("cut.gz", packed.substr(0, packed.size() / 2))}).status ==
      2);
}

}  // namespace
}  // namespace q7::test
