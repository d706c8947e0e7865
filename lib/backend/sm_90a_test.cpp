#include "backend/cl/sm_90a.hpp"

#include <doctest/doctest.h>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

TEST_CASE("retargeting uncovers the hidden instructions, and refuses a binary that has lost them") {
  const std::string head = ".version 9.0\n.target sm_90, texmode_independent\n.entry k()\n.reqntid 384\n{\n";
  CHECK(retargeted_to_sm_90a(head + "//sm_90a-entry .minnctapersm 2\n//sm_90a one;\n//sm_90a two;\n}") ==
        ".version 9.0\n.target sm_90a, texmode_independent\n.entry k()\n.reqntid 384\n.minnctapersm 2\n{\n"
        "//sm_90a-entry .minnctapersm 2\n         one;\n         two;\n}");
  CHECK_THROWS_AS(retargeted_to_sm_90a(head + "ret;\n}"), Error);
  CHECK_THROWS_AS(retargeted_to_sm_90a("\177ELF //sm_90a one;"), Error);
}

}  // namespace
}  // namespace tensorop
