#include "support/scratch.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/files/input_file.h"

namespace q7::test {

namespace fs = std::filesystem;

std::string read_file(const std::string& path) { return InputFile(path).read_all(kMaxFileBytes); }

Scratch::Scratch() : path_(fs::temp_directory_path() / "q7-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("no scratch folder");
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::operator/(std::string_view name) const { return fs::path(path_) / name; }

std::string Scratch::write(std::string_view name, std::string_view contents) {
  std::ofstream(*this / name, std::ios::binary) << contents;
  return *this / name;
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> result;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_))
    result.push_back(entry.path().filename());
  std::ranges::sort(result);
  return result;
}

Finished Scratch::run(std::vector<std::string> command) const {
  const Scratch streams;
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  const pid_t child = ::fork();
  if (child == 0) {
    ::dup2(::creat((streams / "out").c_str(), 0600), STDOUT_FILENO);
    ::dup2(::creat((streams / "err").c_str(), 0600), STDERR_FILENO);
    if (::chdir(path_.c_str()) == 0) ::execvp(words[0], words.data());
    ::_exit(127);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(streams / "out"),
          read_file(streams / "err")};
}

Finished Scratch::q7(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), Q7_BIN_DIR "/q7");
  return run(std::move(arguments));
}

std::vector<std::string> operator+(std::vector<std::string> left,
                                   const std::vector<std::string>& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

}  // namespace q7::test
