#include <algorithm>
#include <cstdio>

#include <nlohmann/json.hpp>

#include "cli/network_options.h"
#include "cli/verb.h"

namespace q7::cli {
namespace {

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

std::span<const Option> shared_options(const Verb& verb) {
  return verb.file == kNetworkFile ? network_options() : std::span<const Option>();
}

std::string help(const Verb& verb) {
  const std::string shared = option_lines(shared_options(verb));
  return fmt::format("usage: q7 {} {} [OPTION...]\n\n{}.\n\n{}{}{}\nexample:\n  {}\n", verb.name,
                     verb.file, verb.summary, option_lines(verb.options),
                     shared.empty() ? "" : "\n", shared, verb.example);
}

void run_named_verb(const Words& words, const std::vector<Verb>& verbs, Outcome& outcome,
                    Report& report) {
  const auto verb = std::ranges::find(verbs, words[0], &Verb::name);
  if (verb == verbs.end())
    refuse({}, fmt::format("`{}` is not a verb", words[0]),
           words[0].starts_with("--")
               ? "start with one: `q7 generate` takes the options of the vendor's generator"
               : "`q7 --help` lists the verbs");
  std::vector<Option> options = verb->options;
  std::ranges::copy(shared_options(*verb), std::back_inserter(options));
  verb->run(Arguments(fmt::format("q7 {}", verb->name), options, {words.begin() + 1, words.end()}),
            outcome, report);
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

ExitStatus run_verb_and_print(const Words& words, const std::vector<Verb>& verbs) {
  Json json = Json::object();
  Outcome outcome{json};
  Report report;
  try {
    run_named_verb(words, verbs, outcome, report);
  } catch (const CheckFailed& failure) {
    report.add(failure);
    outcome.status = ExitStatus::difference;
  } catch (const Error& error) {
    report.add(error);
  } catch (const std::bad_alloc&) {
    report.error({}, "there is not enough memory")
        .help("use a smaller input, or fewer `--threads`");
  }
  const bool refused = report.error_count() > 0 && outcome.status == ExitStatus::done;
  print_diagnostics(report.diagnostics());
  if (std::ranges::count(words, "--json") > 0) {
    if (refused) json = Json::object();
    json["diagnostics"] = to_json(report.diagnostics());
    print(stdout, json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
  } else if (!refused) {
    print(stdout, outcome.text);
  }
  return refused ? ExitStatus::refused : outcome.status;
}

ExitStatus dispatch(const Words& words) {
  const std::vector<Verb> verbs{run_verb(),      eval_verb(),     verify_verb(),
                                quantize_verb(), train_verb(),    report_verb(),
                                place_verb(),    generate_verb(), replay_verb()};
  if (words.empty()) {
    print(stderr, overview(verbs));
    return ExitStatus::refused;
  }
  if (words[0] == "help" || asks_for_help(words)) {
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
  return q7::cli::run_program("q7", {argv + 1, argv + argc}, q7::cli::dispatch);
}
