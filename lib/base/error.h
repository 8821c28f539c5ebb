#pragma once

#include <exception>
#include <string>

namespace leapp {

/// The exit codes of the command line. The runtime's status codes have the same values.
enum class ExitCode {
  kSuccess = 0,
  kDiffers = 1,        ///< outputs differ, or a guard failed
  kBadInput = 2,       ///< bad usage or a bad file
  kRefused = 3,        ///< the program cannot be exported faithfully
  kNoGpu = 4,          ///< no usable GPU, driver or CUPTI
  kProgramFailed = 5,  ///< the traced program failed
  kInterrupted = 130,
};

/// What a user needs to know about a failure. Each part is a lower-case phrase with no full stop.
struct Problem {
  ExitCode code = ExitCode::kBadInput;
  std::string summary;  ///< what failed: "cannot read 'policy.leapp'"
  std::string cause;    ///< why, with the values found and expected
  std::string remedy;   ///< what to do about it
};

/// Thrown for bad input or a bad environment. A broken invariant asserts instead.
class Error : public std::exception {
 public:
  explicit Error(Problem problem);

  const Problem& problem() const { return problem_; }

  /// The summary, then the cause and the remedy on indented lines.
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Problem problem_;
  std::string message_;
};

/// An Error whose cause is the system's reason for the current `errno`.
Error errno_error(std::string summary, std::string remedy);

/// Describes the exception being handled, whatever its type. Call it only inside a `catch`.
Problem current_problem();

}  // namespace leapp
