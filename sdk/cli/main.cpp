// The only place that prints a result or chooses the exit status.
#include <algorithm>
#include <cstdio>

#include <nlohmann/json.hpp>

#include "cli/network_options.h"
#include "cli/verb.h"

namespace q7::cli {
namespace {

using Words = std::vector<std::string>;

/// Beyond this, more messages only bury the first. `--json` has them all.
constexpr std::size_t kMostDiagnosticsShown = 100;

void print(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
}

bool contains(const Words& words, std::string_view word) {
  return std::ranges::count(words, word) > 0;
}

std::string overview(const std::vector<Verb>& verbs) {
  std::string text =
      "q7 simulates networks for the MAX78000 and MAX78002 bit by bit, and generates their "
      "firmware.\n\n"
      "usage: q7 VERB NETWORK.yaml --weights FILE --input FILE [OPTION...]\n\n";
  for (const Verb& verb : verbs) text += fmt::format("  {:<10}{}\n", verb.name, verb.summary);
  return text +
         "\n`q7 VERB --help` lists a verb's options. Exit status: 0 done, 1 a check failed, 2 "
         "refused.\n";
}

std::string option_lines(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options)
    if (!option.help.empty())
      text += fmt::format("  {:<24}{}\n", fmt::format("--{} {}", option.name, option.value),
                          option.help);
  return text;
}

std::string help(const Verb& verb) {
  return fmt::format("usage: q7 {} NETWORK.yaml [OPTION...]\n\n{}.\n\n{}\n{}\nexample:\n  {}\n",
                     verb.name, verb.summary, option_lines(verb.options),
                     option_lines(network_options()), verb.example);
}

void run_named_verb(const Words& words, const std::vector<Verb>& verbs, Outcome& outcome,
                    Report& report) {
  const auto verb = std::ranges::find(verbs, words[0], &Verb::name);
  if (verb == verbs.end())
    refuse({}, fmt::format("`{}` is not a verb", words[0]),
           words[0].starts_with("--")
               ? "start with one: `q7 generate` takes the options of the vendor's generator"
               : "use run, eval, verify, quantize or generate");
  std::vector<Option> options = verb->options;
  options.insert(options.end(), network_options().begin(), network_options().end());
  verb->run(Arguments(verb->name, options, {words.begin() + 1, words.end()}), outcome, report);
}

Json to_json(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& diagnostic : diagnostics) {
    const SourceLocation& where = diagnostic.where;
    list.push_back({{"severity", diagnostic.severity == Severity::error ? "error" : "warning"},
                    {"file", where.file.empty() ? Json() : Json(where.file)},
                    {"line", where.line == 0 ? Json() : Json(where.line)},
                    {"column", where.line == 0 ? Json() : Json(where.column)},
                    {"message", diagnostic.message},
                    {"help", diagnostic.help}});
  }
  return list;
}

void print_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  std::size_t shown = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::error && ++shown > kMostDiagnosticsShown) continue;
    print(stderr, to_string(diagnostic));
  }
  if (shown > kMostDiagnosticsShown)
    print(stderr, fmt::format("q7: and {} more errors\n", shown - kMostDiagnosticsShown));
}

ExitStatus run_verb_and_print(const Words& words, const std::vector<Verb>& verbs) {
  Json json = Json::object();
  Outcome outcome{json};
  Report report;
  try {
    run_named_verb(words, verbs, outcome, report);
  } catch (const Error& error) {
    report.add(error);
  } catch (const std::bad_alloc&) {
    report.error({}, "there is not enough memory")
        .help("use a smaller input, or fewer `--threads`");
  }
  const bool refused = report.error_count() > 0;
  print_diagnostics(report.diagnostics());
  if (contains(words, "--json")) {
    if (refused) json = Json::object();
    json["diagnostics"] = to_json(report.diagnostics());
    print(stdout, json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  } else if (!refused) {
    print(stdout, outcome.text);
  }
  return refused ? ExitStatus::refused : outcome.status;
}

ExitStatus dispatch(const Words& words) {
  const std::vector<Verb> verbs{run_verb(), eval_verb(), verify_verb(), quantize_verb(),
                                generate_verb()};
  if (words.empty()) {
    print(stderr, overview(verbs));
    return ExitStatus::refused;
  }
  if (words[0] == "--version") {
    print(stdout, "q7 " Q7_VERSION "\n");
    return ExitStatus::done;
  }
  if (words[0] == "help" || contains(words, "--help") || contains(words, "-h")) {
    const auto verb =
        std::ranges::find(verbs, words[0] == "help" ? words.back() : words[0], &Verb::name);
    print(stdout, verb == verbs.end() ? overview(verbs) : help(*verb));
    return ExitStatus::done;
  }
  return run_verb_and_print(words, verbs);
}

}  // namespace
}  // namespace q7::cli

int main(int argc, char** argv) {
  using q7::cli::ExitStatus;
  try {
    const ExitStatus status = q7::cli::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return static_cast<int>(status);
    std::fputs("q7: error: standard output cannot be written\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "q7: internal error: %s\n", error.what());
  }
  return static_cast<int>(ExitStatus::refused);
}
