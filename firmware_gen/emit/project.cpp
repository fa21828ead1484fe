#include "emit/project.h"

#include <algorithm>
#include <array>

#include "emit/project_data.h"

namespace q7 {
namespace {

// Allowances for what the SDK, printf and the stack take.
constexpr int kCodeBytes = 32 * 1024;
constexpr int kReservedSramBytes = 8 * 1024;

constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

/// There is one accelerator, so these mean the same for every network in a firmware.
constexpr std::array<std::string_view, 10> kSharedNames{
    "cnn_time", "CNN_OK",       "CNN_FAIL",      "CNN_START",      "CNN_COMPLETE",
    "CNN_IRQn", "CNN_BUS_READ", "CNN_BUS_WRITE", "CNN_BUS_WRITE8", "CNN_SHARED_DEFINITIONS"};
constexpr std::array<std::string_view, 3> kNetworkFiles{"cnn.c", "cnn.h", "weights.h"};

std::string upper_case(std::string text) {
  for (char& letter : text)
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  return text;
}

/// What goes in front of the word that `rest` starts with.
std::string prefix_for(std::string_view word, std::string_view rest, const std::string& prefix) {
  if (std::ranges::count(kSharedNames, word) > 0) return {};
  const bool names_file = std::ranges::any_of(
      kNetworkFiles, [&](std::string_view file) { return rest.starts_with(file); });
  if (names_file || word.starts_with("cnn_") || word.starts_with("memcpy32")) return prefix + "_";
  if (word.starts_with("CNN_") || word == "__CNN_H__") return upper_case(prefix) + "_";
  return {};
}

/// Renames a network's own symbols and files, so that the templates can stay plain C.
std::string with_prefix(std::string_view text, const std::string& prefix) {
  if (prefix.empty()) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const std::string_view word =
        text.substr(0, std::max<std::size_t>(text.find_first_not_of(kWordLetters), 1));
    result += prefix_for(word, text, prefix);
    result += word;
    text.remove_prefix(word.size());
  }
  return result;
}

void check_names(const ProjectOptions& options, Report& report) {
  const std::string& prefix = options.symbol_prefix;
  if (prefix.find_first_not_of(kWordLetters) != std::string::npos ||
      prefix.find_first_of("_0123456789") == 0)
    report.error({}, "the symbol prefix `{}` cannot start a name in C", prefix)
        .help("use letters, digits and `_`, starting with a letter");
  if (options.board.empty() ||
      options.board.find_first_not_of(std::string(kWordLetters) + "-") != std::string::npos)
    report.error({}, "`{}` is not the name of a board", options.board)
        .help("use a folder name under the SDK's Libraries/Boards, such as EvKit_V1 or FTHR_RevA");
  report.throw_if_errors();
}

bool can_apply_softmax(const Program& program, Report& report) {
  constexpr int kMaxClasses = 65535;
  if (program.unloaded().size() == 1 && program.unloaded()[0].layout.shape.size() <= kMaxClasses)
    return true;
  report
      .warning({}, "main.c applies no softmax: that needs a single output of at most {} values",
               kMaxClasses)
      .help("call softmax_q17p14_q15() on the output that holds the classes");
  return false;
}

std::int64_t bytes_of(const Block& block, int head_words) {
  return (std::ssize(block.words) + head_words) * kWordBytes;
}

Footprint footprint_of(const Program& program, const KnownAnswer& answer,
                       const ProjectOptions& options) {
  Footprint footprint{.network_flash = network_flash_bytes(program)};
  for (const Block& block : answer.input) footprint.test_flash += bytes_of(block, 0);
  for (const Expectation& expected : answer.expected)
    footprint.test_flash += bytes_of(expected.block, 3);
  if (options.unload) footprint.sram = unload_words(program) * kWordBytes;
  if (options.softmax) {
    const DataLayout& layout = program.unloaded()[0].layout;
    footprint.sram += layout.shape.size() * (layout.wide ? 2 : 6);
  }
  return footprint;
}

void warn_if_too_large(const Footprint& footprint, const Device& device, Report& report) {
  const std::int64_t flash = footprint.network_flash + footprint.test_flash + kCodeBytes;
  if (flash > device.flash_bytes) {
    Report::Entry warning =
        report.warning({},
                       "the test program needs about {} KiB of flash ({} for the network, {} for "
                       "its sample data); the {} has {}",
                       flash / 1024, footprint.network_flash / 1024, footprint.test_flash / 1024,
                       device.name, device.flash_bytes / 1024);
    if (footprint.network_flash + kCodeBytes > device.flash_bytes) {
      warning.help("use fewer or narrower weights, or load them from external memory");
    } else {
      warning.help(
          "check less of the output with `--max-checklines N`, or leave the sample data out with "
          "`--no-kat`");
    }
  }
  if (footprint.sram + kReservedSramBytes > device.sram_bytes)
    report
        .warning(
            {}, "the test program needs about {} KiB of SRAM to unload the output; the {} has {}",
            (footprint.sram + kReservedSramBytes) / 1024, device.name, device.sram_bytes / 1024)
        .help("use `--no-unload`; the output is still checked where it lies");
}

}  // namespace

std::int64_t network_flash_bytes(const Program& program) {
  constexpr int kTableRowBytes = 12;
  std::int64_t bytes = 0;
  for (const Block& block : program.kernels) bytes += bytes_of(block, 2);
  for (const auto& entries : program.biases) bytes += std::ssize(entries);
  for (const LayerProgram& layer : program.layers)
    bytes += std::ssize(layer.writes) * kTableRowBytes;
  return bytes;
}

Project print_project(const Program& program, const KnownAnswer& answer, ProjectOptions options,
                      Report& report) {
  check_names(options, report);
  options.softmax = options.softmax && options.unload && can_apply_softmax(program, report);
  Project project{.footprint = footprint_of(program, answer, options)};
  warn_if_too_large(project.footprint, *program.device, report);

  std::vector<std::string_view> names{"cnn.h",  "cnn.c",    "weights.h", "softmax.c",
                                      "main.c", "Makefile", "project.mk"};
  if (options.known_answer_test) names.insert(names.end(), {"sampledata.h", "sampleoutput.h"});
  const TemplateData data = project_data(program, answer, options);
  for (const std::string_view name : names)
    project.files.push_back({with_prefix(name, options.symbol_prefix),
                             render(with_prefix(template_text(name), options.symbol_prefix), data),
                             name == "project.mk"});
  return project;
}

}  // namespace q7
