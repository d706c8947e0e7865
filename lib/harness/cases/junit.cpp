#include "harness/cases/junit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <sstream>
#include <vector>

#include "backend/device_label.hpp"
#include "io/text/plain_text.hpp"

namespace tensorop {
namespace {

void set_attribute(pugi::xml_node node, const char* name, std::string_view text) {
  node.append_attribute(name) = xml_characters(text).c_str();
}

bool is_skipped(CaseStatus status) {
  return status == CaseStatus::unsupported || status == CaseStatus::inconclusive;
}

pugi::xml_node add_suite(pugi::xml_node parent, const char* tag, std::string_view name,
                         std::span<const CaseResult> results) {
  double seconds = 0;
  for (const CaseResult& result : results) seconds += result.seconds;
  pugi::xml_node node = parent.append_child(tag);
  set_attribute(node, "name", name);
  node.append_attribute("tests") = results.size();
  node.append_attribute("failures") = std::ranges::count(results, CaseStatus::failed, &CaseResult::status);
  node.append_attribute("errors") = 0;
  node.append_attribute("skipped") = std::ranges::count_if(results, is_skipped, &CaseResult::status);
  set_attribute(node, "time", fmt::format("{:.3f}", seconds));
  return node;
}

void add_test_case(pugi::xml_node suite, const CaseResult& result) {
  pugi::xml_node node = suite.append_child("testcase");
  set_attribute(node, "name", result.name);
  // CI systems tell tests apart by class and name alone, so the class holds the device.
  set_attribute(node, "classname", result.device.id + " " + result.file.string());
  set_attribute(node, "file", result.file.string());
  set_attribute(node, "time", fmt::format("{:.3f}", result.seconds));
  const std::string summary = result.message.substr(0, result.message.find('\n'));
  if (result.status == CaseStatus::failed) {
    const std::string command = result.reproduce.empty() ? "" : "\nreproduce: " + result.reproduce;
    const pugi::xml_node failure = node.append_child("failure");
    set_attribute(failure, "message", summary);
    failure.text() = xml_characters(result.message + command).c_str();
  } else if (is_skipped(result.status)) {
    set_attribute(node.append_child("skipped"), "message",
                  (result.status == CaseStatus::inconclusive ? "inconclusive: " : "") + summary);
  } else if (result.expected_failure) {
    node.append_child("system-out").text() = xml_characters(result.message).c_str();
  }
}

}  // namespace

std::string junit_report(std::span<const CaseResult> results) {
  std::map<std::string, std::vector<CaseResult>> by_device;
  for (const CaseResult& result : results) by_device[result.device.id].push_back(result);

  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set_attribute(declaration, "version", "1.0");
  set_attribute(declaration, "encoding", "UTF-8");
  const pugi::xml_node all = add_suite(document.root(), "testsuites", "tensorop", results);
  for (const auto& [id, own] : by_device) {
    const pugi::xml_node suite = add_suite(all, "testsuite", device_label(own.front().device), own);
    for (const CaseResult& result : own) add_test_case(suite, result);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace tensorop
