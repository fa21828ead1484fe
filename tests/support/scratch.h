// Files and processes for tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace q7::test {

std::string read_file(const std::string& path);

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

/// A folder that is removed afterwards.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string operator/(std::string_view name) const;
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents);
  [[nodiscard]] std::vector<std::string> names() const;

  /// Runs a program in this folder, without a shell.
  [[nodiscard]] Finished run(std::vector<std::string> command) const;
  [[nodiscard]] Finished q7(std::vector<std::string> arguments) const;

 private:
  std::string path_;
};

std::vector<std::string> operator+(std::vector<std::string> left,
                                   const std::vector<std::string>& right);

}  // namespace q7::test
