#include "record/python_stack.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/text.h"

namespace leapp::record {
namespace {

namespace fs = std::filesystem;

/// The few functions of Python's C API that walk a stack, if this process is a Python of 3.9 or later.
struct Python {
  template <typename Signature>
  static Signature* find(const char* name) {
    return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
  }

  void* (*thread_state)() = find<void*()>("PyGILState_GetThisThreadState");
  int (*lock)() = find<int()>("PyGILState_Ensure");
  void (*unlock)(int) = find<void(int)>("PyGILState_Release");
  void* (*frame_of)(void*) = find<void*(void*)>("PyThreadState_GetFrame");
  void* (*caller_of)(void*) = find<void*(void*)>("PyFrame_GetBack");
  void* (*code_of)(void*) = find<void*(void*)>("PyFrame_GetCode");
  int (*line_of)(void*) = find<int(void*)>("PyFrame_GetLineNumber");
  void* (*attribute)(void*, const char*) = find<void*(void*, const char*)>("PyObject_GetAttrString");
  void* (*encode_path)(void*) = find<void*(void*)>("PyUnicode_EncodeFSDefault");
  const char* (*text)(void*) = find<const char*(void*)>("PyBytes_AsString");
  void (*release)(void*) = find<void(void*)>("Py_DecRef");

  /// A text attribute of the frame's code, such as "co_filename".
  std::string code_text(void* frame, const char* name) const {
    void* code = code_of(frame);
    void* value = attribute(code, name);
    void* encoded = value != nullptr ? encode_path(value) : nullptr;
    std::string result = encoded != nullptr ? text(encoded) : "";
    for (void* object : {encoded, value, code}) release(object);
    return result;
  }
};

/// Whether packages have been installed into the folder, as `pip install --target` may do anywhere.
bool holds_packages(const fs::path& folder) {
  if (folder.filename().string().ends_with("-packages")) return true;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (entry->path().extension() == ".dist-info") return true;
  }
  return false;
}

/// The installed package that a file belongs to. It is empty for the standard library, and unset for the
/// program's own code.
std::optional<std::string> find_package(const fs::path& file) {
  for (fs::path inner = file; inner.has_relative_path(); inner = inner.parent_path()) {
    // A script may lie beside the packages that were installed for it.
    const bool may_be_own = inner == file && !file.parent_path().filename().string().ends_with("-packages");
    if (!may_be_own && holds_packages(inner.parent_path())) return inner.filename();
  }
  const bool is_standard =
      file.string().find("/lib/python") != std::string::npos || file.string().starts_with("<frozen");
  return is_standard ? std::optional<std::string>{""} : std::nullopt;
}

std::optional<std::string> package_of(const std::string& file) {
  static std::mutex mutex;
  static auto* known = new std::map<std::string, std::optional<std::string>>;
  const std::lock_guard lock{mutex};
  const auto [entry, added] = known->try_emplace(file);
  if (added) entry->second = find_package(file);
  return entry->second;
}

}  // namespace

std::string python_line() {
  static const Python kPython;
  void* thread = kPython.caller_of != nullptr ? kPython.thread_state() : nullptr;
  if (thread == nullptr) return {};
  const int lock = kPython.lock();
  std::string line;
  std::string framework;
  std::string through;
  for (void* frame = kPython.frame_of(thread); frame != nullptr;) {
    const std::string file = kPython.code_text(frame, "co_filename");
    const std::optional<std::string> package = package_of(file);
    if (!package || line.empty()) line = formatted("{}:{}", file, kPython.line_of(frame));
    if (package && !package->empty() && *package != "leapp_cuda") {
      if (framework.empty()) framework = *package;
      if (through.empty() && *package != framework) {
        through = formatted(" (through {} in {}:{})", kPython.code_text(frame, "co_name"),
                            fs::path{file}.filename().string(), kPython.line_of(frame));
      }
    }
    kPython.release(std::exchange(frame, package ? kPython.caller_of(frame) : nullptr));
  }
  kPython.unlock(lock);
  return line + through;
}

}  // namespace leapp::record
