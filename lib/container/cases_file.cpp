#include "container/cases_file.h"

#include <strings.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/file_set.h"
#include "base/links.h"
#include "base/text.h"
#include "container/runtime_metadata.h"
#include "program/check.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "tensor/safetensors.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr const char* kCasesEnding = ".cases.safetensors";
constexpr const char* kHashKey = "model_hash";
constexpr const char* kContentsKey = "leapp_contents";
constexpr const char* kInitialValues = "initial_values";

std::string calls_key(const Region& region) { return "calls/" + region.name; }

/// A tensor that each case has.
struct Slot {
  std::string key;  ///< "REGION/TENSOR"
  PortId port{};
  Blob PortValues::* value = nullptr;
};

std::vector<Slot> slots_of(const Region& region) {
  std::vector<Slot> slots;
  const auto add = [&](const std::vector<NodeTensor>& tensors, Blob PortValues::* value) {
    for (const auto& [name, port] : tensors) {
      if (!region.ports[port].pruned) slots.push_back({region.name + "/" + name, port, value});
    }
  };
  const NodeTensors tensors = node_tensors(region);
  add(tensors.inputs, &PortValues::before);
  add(tensors.outputs, &PortValues::after);
  return slots;
}

std::string case_key(size_t index, const Slot& slot) { return formatted("{}/{}", index, slot.key); }

/// A buffer's initial bytes and then the zeros that they leave out.
class ZeroExtended : public BlobSource {
 public:
  ZeroExtended(Blob start, uint64_t size_bytes) : start_(std::move(start)), size_bytes_(size_bytes) {}

  void stream(const ByteSink& sink) const override {
    constexpr uint64_t kPieceBytes = 1 << 16;
    Bytes next;  // starts with what is left of a word that `start_` ends within
    uint64_t done = 0;
    start_.stream([&](ByteSpan piece) {
      const size_t whole = piece.size() / 8 * 8;
      sink(piece.first(whole));
      done += whole;
      next.assign(piece.begin() + static_cast<ptrdiff_t>(whole), piece.end());
    });
    for (; done < size_bytes_; done += kPieceBytes, next.clear()) {
      next.resize(std::min(kPieceBytes, size_bytes_ - done));
      sink(next);
    }
  }

 private:
  Blob start_;
  uint64_t size_bytes_;
};

Error unusable(const std::string& name, std::string cause) {
  return Error{{.summary = "cannot use the cases in " + name,
                .cause = std::move(cause),
                .remedy = "name the file that was exported with this model in --cases, or export it again"}};
}

std::string metadata_at(const Safetensors& file, const std::string& key) {
  const auto found = file.metadata.find(key);
  return found == file.metadata.end() ? "" : found->second;
}

/// From "1,2,3".
std::vector<uint64_t> parse_calls(const std::string& text, const std::string& name) {
  std::vector<uint64_t> calls;
  for (size_t at = 0; at < text.size();) {
    const size_t comma = std::min(text.find(',', at), text.size());
    uint64_t call = 0;
    if (std::from_chars(&text[at], text.data() + comma, call).ptr != text.data() + comma || call == 0 ||
        calls.size() == kMaxCases) {
      throw unusable(name, "its list of calls is malformed or too long");
    }
    calls.push_back(call);
    at = comma + 1;
  }
  return calls;
}

/// Moves the region's tensors out of `file`.
std::vector<Case> take_cases(Safetensors& file, const Region& region, const std::string& name) {
  const std::vector<Slot> slots = slots_of(region);
  std::vector<Case> cases;
  for (const uint64_t call : parse_calls(metadata_at(file, calls_key(region)), name)) {
    Case recorded{.call = call};
    recorded.values.resize(region.ports.size());
    for (const Slot& slot : slots) {
      const std::string key = case_key(cases.size(), slot);
      const auto found = file.tensors.extract(key);
      if (found.empty()) throw unusable(name, formatted("it lacks the tensor '{}'", key));
      const TensorType& expected = region.ports[slot.port].type;
      if (found.mapped().type != expected) {
        throw unusable(name, formatted("'{}' is {}, and the port is {}", key, to_string(found.mapped().type),
                                       to_string(expected)));
      }
      recorded.values[slot.port].*slot.value = found.mapped().data;
    }
    cases.push_back(std::move(recorded));
  }
  if (cases.empty()) throw unusable(name, formatted("it has no case of region '{}'", region.name));
  return cases;
}

fs::path beside(const fs::path& model, const char* ending) {
  return model.parent_path() / (model_stem(model) + ending);
}

/// The metadata of a file; empty unless it is a sound safetensors file.
std::string metadata_in(const fs::path& path, const std::string& key) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return "";
  try {
    return metadata_at(read_safetensors(map_file(path), path.string()), key);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

std::string model_stem(const fs::path& model) {
  return strcasecmp(model.extension().c_str(), ".onnx") == 0 ? model.stem() : model.filename();
}

fs::path cases_path(const fs::path& model) { return beside(model, kCasesEnding); }

fs::path initial_values_path(const fs::path& model) { return beside(model, "_initial_values.safetensors"); }

fs::path find_cases(const fs::path& model, const Digest& model_hash) {
  std::vector<fs::path> files;
  for (const fs::path& name : link_chain(model)) {
    std::ranges::copy(versions_of(cases_path(name)), std::back_inserter(files));
    const fs::path older = fs::path{name}.replace_extension(kCasesEnding);
    if (older != cases_path(name)) std::ranges::copy(versions_of(older), std::back_inserter(files));
  }
  if (files.empty()) return cases_path(follow_links(model));
  if (files.size() == 1) return files.front();
  const auto found = std::ranges::find(files, to_hex(model_hash),
                                       [](const fs::path& file) { return metadata_in(file, kHashKey); });
  return found != files.end() ? *found : files.front();
}

void write_cases(const Program& program, const Digest& model_hash, const ByteSink& sink) {
  Safetensors file;
  file.metadata = {{kContentsKey, "cases"}, {kHashKey, to_hex(model_hash)}};
  for (const Region& region : program.regions) {
    const std::vector<Slot> slots = slots_of(region);
    std::vector<std::string> calls;
    for (const Case& recorded : region.cases) {
      for (const Slot& slot : slots) {
        file.tensors[case_key(calls.size(), slot)] = {region.ports[slot.port].type,
                                                      recorded.values[slot.port].*slot.value};
      }
      calls.push_back(std::to_string(recorded.call));
    }
    file.metadata[calls_key(region)] = joined(calls, ",");
  }
  write_safetensors(file, sink);
}

void read_cases(const fs::path& path, const Digest& model_hash, Program& program) {
  const std::string name = formatted("'{}'", path.string());
  std::error_code error;
  if (!fs::exists(path, error) && !error) throw unusable(name, "the file does not exist");
  Safetensors file = read_safetensors(map_file(path), name);
  const std::optional<Digest> hash = model_hash_of(file);
  if (!hash) throw unusable(name, "it names no model, so leapp export-onnx did not write it");
  if (*hash != model_hash) {
    throw unusable(name, formatted("they are another model's: they carry the hash {}, and this model has {}",
                                   to_hex(*hash), to_hex(model_hash)));
  }
  Table<RegionId, std::vector<Case>> cases;
  for (const Region& region : program.regions) cases.add(take_cases(file, region, name));
  if (!file.tensors.empty()) {
    throw unusable(name, formatted("its tensor '{}' belongs to no case", file.tensors.begin()->first));
  }
  for (const RegionId id : program.regions.ids()) program.regions[id].cases = std::move(cases[id]);
}

bool has_state(const Program& program) {
  return std::ranges::any_of(all_ports(program), [&](PortRef ref) { return is_carried(program, ref); });
}

Blob initial_value(const Program& program, PortRef port) {
  const Buffer& buffer = program.regions[port.region].buffers[port_at(program, port).buffer];
  if (buffer.initial.size() == buffer.size_bytes) return buffer.initial;
  const auto source = std::make_shared<ZeroExtended>(buffer.initial, buffer.size_bytes);
  Hasher hasher;
  source->stream([&](ByteSpan piece) { hasher.add(piece); });
  return {source, buffer.size_bytes, hasher.digest()};
}

void write_initial_values(const Program& program, const Digest& model_hash, const ByteSink& sink) {
  Safetensors file;
  file.metadata = {{kContentsKey, kInitialValues}, {kHashKey, to_hex(model_hash)}};
  for (const RegionId id : program.regions.ids()) {
    for (const Slot& slot : slots_of(program.regions[id])) {
      const PortRef port{id, slot.port};
      if (slot.value != &PortValues::before || !is_carried(program, port)) continue;
      file.tensors[slot.key] = {port_at(program, port).type, initial_value(program, port)};
    }
  }
  write_safetensors(file, sink);
}

std::optional<Digest> model_hash_of(const Safetensors& file) {
  return parse_digest(metadata_at(file, kHashKey));
}

bool holds_initial_values(const fs::path& path) { return metadata_in(path, kContentsKey) == kInitialValues; }

}  // namespace leapp
