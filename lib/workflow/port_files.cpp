#include "workflow/port_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <list>

#include "base/error.h"
#include "base/text.h"
#include "container/runtime_metadata.h"
#include "program/names.h"
#include "report/escape.h"
#include "tensor/npy.h"
#include "tensor/safetensors.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// From each accepted spelling to the port's full name.
using Spellings = std::map<std::string, std::string>;

Spellings spellings_of(const Program& program) {
  Spellings exact;
  Spellings others;
  for (const RegionId id : program.regions.ids()) {
    const Region& region = program.regions[id];
    for (const NodeTensor& tensor : node_tensors(region).inputs) {
      const Port& port = region.ports[tensor.port];
      const std::string full = full_name(program, {id, tensor.port});
      exact[full] = full;
      std::vector<std::string> names{port.name, tensor.name};
      if (port.name.ends_with("_in")) names.push_back(port.name.substr(0, port.name.size() - 3));
      for (const std::string& name : names) {
        others.emplace(formatted("{}/{}", region.name, name), full);
        if (program.regions.size() == 1) others.emplace(name, full);
      }
    }
  }
  exact.merge(others);
  return exact;
}

/// Where NAME ends in NAME=FILE, or npos for a FILE alone. Both may hold an equals sign themselves.
size_t find_separator(const std::string& word, const Spellings& spellings) {
  size_t found = std::string::npos;
  for (size_t at = word.find('='); at != std::string::npos; at = word.find('=', at + 1)) {
    if (spellings.contains(word.substr(0, at))) found = at;
  }
  std::error_code unknown;
  return found != std::string::npos || fs::exists(word, unknown) ? found : word.find('=');
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

/// The value of a port with one element, given as text that is a number.
Tensor number_for(const std::string& name, const TensorType& type, const std::string& text) {
  const auto refuse = [&](const char* remedy) {
    return Error{{.summary = formatted("cannot give '{}' the value {}", name, text),
                  .cause = formatted("it is a {}", to_string(type)),
                  .remedy = remedy}};
  };
  if (type.size_bytes() != size_of(type.dtype)) throw refuse("give its values in a .npy file");
  std::optional<uint64_t> bits;
  if (is_floating(type.dtype)) {
    bits = real_bits(type.dtype, parse_number<double>(text).value());
  } else if (type.dtype == Dtype::kUint64) {
    bits = parse_number<uint64_t>(text);
  } else if (const std::optional<int64_t> whole = parse_number<int64_t>(text)) {
    bits = evaluate({Dtype::kInt64, type.dtype}, *whole);
    if (integer_of(type.dtype, *bits) != *whole) bits.reset();
  }
  if (!bits) throw refuse("give a whole number that the type can hold");
  return {type, Blob::copy_of(std::as_bytes(std::span{&*bits, 1}).first(type.size_bytes()))};
}

NamedTensors read_word(const Program& program, const std::string& word, const Spellings& spellings) {
  const size_t separator = find_separator(word, spellings);
  const bool named = separator != std::string::npos;
  const fs::path path = named ? word.substr(separator + 1) : word;
  if (std::error_code unknown; named && parse_number<double>(path.string()) && !fs::exists(path, unknown)) {
    const std::string name = word.substr(0, separator);
    for (const PortRef ref : all_ports(program)) {
      if (spellings.contains(name) && full_name(program, ref) == spellings.at(name))
        return {{name, number_for(name, port_at(program, ref).type, path)}};
    }
    return {{name, {}}};  // the replay lists the names that there are
  }
  const std::string quoted = formatted("'{}'", path.string());
  const SharedBytes file = map_file(path);
  // By content first, as a pipe has no extension.
  const bool is_safetensors = !text_of(file.bytes).starts_with("\x93NUMPY") &&
                              (path.extension() == ".safetensors" || text_of(file.bytes).find('{') == 8);
  if (!named) {
    const auto is_no_port = [&](const std::string& key) { return !spellings.contains(key); };
    if (is_safetensors) return read_safetensors(file, quoted, is_no_port).tensors;
    throw Error{{.summary = "cannot tell which input is in " + quoted,
                 .cause = "only a safetensors file names its tensors",
                 .remedy = "give a NumPy file as -i NAME=FILE.npy"}};
  }
  const std::string name = word.substr(0, separator);
  if (!is_safetensors) return {{name, read_npy(file, quoted)}};
  size_t count = 0;
  const NamedTensors tensors = read_safetensors(file, quoted, [&](const std::string& key) {
                                 ++count;
                                 return key != name;
                               }).tensors;
  if (count == 1 && tensors.empty()) read_safetensors(file, quoted);  // which throws, naming the type
  const auto found = count == 1 ? tensors.begin() : tensors.find(name);
  if (found != tensors.end()) return {{name, found->second}};
  throw Error{{.summary = formatted("cannot take '{}' from {}", name, quoted),
               .cause = formatted("it holds {}, and none has that name", counted(count, "tensor")),
               .remedy = "give a file with one tensor, or with a tensor of that name"}};
}

Error folder_error(const fs::path& folder, std::string_view option = "-o") {
  return errno_error(formatted("cannot write in '{}'", folder.string()),
                     formatted("give {} a folder that can be written", option));
}

}  // namespace

NamedTensors read_port_values(const Program& program, const std::vector<std::string>& words) {
  const Spellings spellings = spellings_of(program);
  NamedTensors values;
  for (const std::string& word : words) {
    for (auto& [name, tensor] : read_word(program, word, spellings)) {
      const std::string& full = spellings.contains(name) ? spellings.at(name) : name;
      if (values.emplace(full, std::move(tensor)).second) continue;
      throw Error{{.summary = formatted("cannot use '{}'", word),
                   .cause = formatted("'{}' already has a value", full),
                   .remedy = "give each input once"}};
    }
  }
  return values;
}

void require_port_folder(const fs::path& folder, std::string_view option) {
  fs::path existing = fs::absolute(folder);
  struct stat status{};
  while (lstat(existing.c_str(), &status) != 0) {
    if (errno != ENOENT) throw folder_error(folder, option);
    existing = existing.parent_path();
  }
  // Through ".", a file that is not a folder gives the system's own reason.
  if (access((existing / ".").c_str(), W_OK | X_OK) != 0) throw folder_error(folder, option);
}

std::vector<SavedPort> save_ports(const std::vector<ReplayedPort>& ports, const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  errno = failure.value();
  if (failure) throw folder_error(folder);

  // Files wait for each other, so that a full disk leaves no mix of old and new, as far as descriptors last.
  constexpr size_t kMostOpenFiles = 512;
  std::list<AtomicFile> waiting;
  std::vector<SavedPort> saved;
  for (const ReplayedPort& port : ports) {
    const bool as_npy = numpy_has(port.value.type.dtype);
    const fs::path path = folder / (file_stem(port.name) + (as_npy ? ".npy" : ".safetensors"));
    AtomicFile& file = waiting.emplace_back(path);
    const ByteSink sink = [&](ByteSpan piece) { file.write(piece); };
    if (as_npy) {
      write_npy(port.value, sink);
    } else {
      write_safetensors({.tensors = {{port.name, port.value}}}, sink);
    }
    saved.push_back({port.name, port.role, port.value.type, path});
    if (waiting.size() < kMostOpenFiles && saved.size() < ports.size()) continue;
    for (; !waiting.empty(); waiting.pop_front()) waiting.front().commit();
  }
  return saved;
}

}  // namespace leapp
