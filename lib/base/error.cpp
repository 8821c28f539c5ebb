#include "base/error.h"

#include <cerrno>
#include <new>
#include <system_error>
#include <utility>

namespace leapp {

Error::Error(Problem problem) : problem_(std::move(problem)), message_(problem_.summary) {
  if (!problem_.cause.empty()) message_ += "\n  cause: " + problem_.cause;
  if (!problem_.remedy.empty()) message_ += "\n  remedy: " + problem_.remedy;
}

Error errno_error(std::string summary, std::string remedy) {
  std::string reason = std::generic_category().message(errno);
  return Error{{.summary = std::move(summary), .cause = std::move(reason), .remedy = std::move(remedy)}};
}

Problem current_problem() {
  try {
    throw;
  } catch (const Error& error) {
    return error.problem();
  } catch (const std::bad_alloc&) {
    return {.summary = "cannot go on", .cause = "host memory ran out", .remedy = "free some memory"};
  } catch (const std::system_error& error) {
    return {.summary = "a system call failed",
            .cause = error.what(),
            .remedy = "check the paths given, their permissions and the free space"};
  } catch (const std::exception& error) {
    return {.summary = "internal error", .cause = error.what(), .remedy = "report this as a bug in leapp"};
  } catch (...) {
    return {
        .summary = "internal error", .cause = "unknown exception", .remedy = "report this as a bug in leapp"};
  }
}

}  // namespace leapp
