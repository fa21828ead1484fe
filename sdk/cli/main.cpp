#include <algorithm>
#include <cstdio>

#include "cli/help.h"
#include "cli/verbs.h"

namespace q7::cli {
namespace {

ExitStatus answer_and_print(const Words& words) {
  const Answer result = answer(words);
  print_diagnostics(result.diagnostics);
  print(stdout, std::ranges::count(words, "--json") > 0 ? result.json + '\n' : result.text);
  return result.status;
}

ExitStatus dispatch(const Words& words) {
  const std::vector<Verb> verbs = all_verbs();
  if (words.empty()) {
    print(stderr, overview(verbs));
    return ExitStatus::refused;
  }
  if (words[0] == "--completion") {
    print(stdout, bash_completion(verbs));
    return ExitStatus::done;
  }
  if (words[0] == "help" || asks_for_help(words)) {
    const auto verb =
        std::ranges::find(verbs, words[0] == "help" ? words.back() : words[0], &Verb::name);
    print(stdout, verb == verbs.end() ? overview(verbs) : help(*verb));
    return ExitStatus::done;
  }
  return answer_and_print(words);
}

}  // namespace
}  // namespace q7::cli

int main(int argc, char** argv) {
  return q7::cli::run_program("q7", {argv + 1, argv + argc}, q7::cli::dispatch);
}
