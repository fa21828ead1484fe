// What the command line says about itself.
#pragma once

#include <string>
#include <vector>

#include "cli/verb.h"

namespace q7::cli {

std::string overview(const std::vector<Verb>& verbs);
std::string help(const Verb& verb);
/// A script for bash to source.
std::string bash_completion(const std::vector<Verb>& verbs);

}  // namespace q7::cli
