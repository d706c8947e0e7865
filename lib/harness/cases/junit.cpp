#include "harness/cases/junit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "backend/device_label.hpp"
#include "io/text/xml_text.hpp"

namespace tensorop {
namespace {

std::string totals(std::span<const CaseResult> results) {
  double seconds = 0;
  for (const CaseResult& result : results) seconds += result.seconds;
  return fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}")", results.size(),
                     std::ranges::count(results, CaseStatus::failed, &CaseResult::status),
                     std::ranges::count(results, CaseStatus::unsupported, &CaseResult::status), seconds);
}

std::string test_case(const CaseResult& result) {
  // CI systems tell tests apart by class and name alone, so the class holds the device.
  const std::string start = fmt::format(
      R"(    <testcase name="{0}" classname="{1} {2}" file="{2}" time="{3:.3f}")", xml_escaped(result.name),
      xml_escaped(result.device.id), xml_escaped(result.file.string()), result.seconds);
  const std::string summary = xml_escaped(result.message.substr(0, result.message.find('\n')));
  std::string body;
  if (result.status == CaseStatus::failed) {
    const std::string command = result.reproduce.empty() ? "" : "\nreproduce: " + result.reproduce;
    body =
        fmt::format(R"(<failure message="{}">{}</failure>)", summary, xml_escaped(result.message + command));
  } else if (result.status == CaseStatus::unsupported) {
    body = fmt::format(R"(<skipped message="{}"/>)", summary);
  } else if (result.expected_failure) {
    body = fmt::format("<system-out>{}</system-out>", xml_escaped(result.message));
  }
  return body.empty() ? start + "/>\n" : fmt::format("{}>\n      {}\n    </testcase>\n", start, body);
}

}  // namespace

std::string junit_report(std::span<const CaseResult> results) {
  std::map<std::string, std::vector<CaseResult>> suites;
  for (const CaseResult& result : results) suites[result.device.id].push_back(result);

  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tensorop\" {}>\n", totals(results));
  for (const auto& [id, suite] : suites) {
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", xml_escaped(device_label(suite.front().device)),
                       totals(suite));
    for (const CaseResult& result : suite) xml += test_case(result);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace tensorop
