#include "container/program_file.h"

#include <set>

#include "base/lfs_pointer.h"
#include "base/progress.h"
#include "base/shared_file.h"
#include "base/text.h"
#include "container/blob_section.h"
#include "container/bundle_checksum.h"
#include "container/description.h"
#include "container/frame.h"
#include "container/index.h"
#include "container/model_nodes.h"
#include "container/model_wiring.h"
#include "container/runtime_metadata.h"
#include "program/check.h"
#include "program/pipeline.h"
#include "program/traversal.h"

namespace leapp {
namespace {

/// Every writer of ONNX files puts `ir_version`, which is field 1, first.
constexpr std::byte kFirstByteOfModel{0x08};

/// Both formats change with each release of Warp, so only their own loaders can read them.
void refuse_nvidia_bundle(const SharedBytes& bundle, const std::string& name) {
  constexpr size_t kMagicBytes = 4;
  Bytes buffer;
  const std::string_view magic = text_of(read_start(bundle, kMagicBytes, buffer));
  if (magic != "WRPB" && magic != "WRP1") return;
  const bool is_warps = magic == "WRP1";
  throw Error{
      {.summary = "cannot read " + name,
       .cause = formatted("it starts with {}, so it comes from {}, whose format is not this project's", magic,
                          is_warps ? "NVIDIA Warp" : "NVIDIA's LEAPP"),
       .remedy =
           formatted("convert it: write a program that runs it with {} between leapp's markers, and give "
                     "that program to `leapp trace`; docs/from-nvidia-leapp.md has an example",
                     is_warps ? "`warp.capture_load` and `warp.capture_launch`" : "NVIDIA's runtime")}};
}

/// Calls `visit` with each distinct blob, and the member of FileSizes that counts it.
template <typename Visit>
void for_each_blob(const Program& program, Visit visit) {
  // Told apart by source, not by digest: two bundles of a model may each store the same content.
  std::set<const BlobSource*> seen{nullptr};
  const auto once = [&](const Blob& blob, uint64_t FileSizes::* use) {
    if (seen.insert(blob.source()).second) visit(blob, use);
  };
  for (const Module& module : program.modules) {
    once(module.cubin, &FileSizes::code_bytes);
    once(module.ptx, &FileSizes::code_bytes);
  }
  for (const Kernel& kernel : program.kernels) {
    for (const Specialisation& copy : kernel.specialisations) once(copy.cubin, &FileSizes::code_bytes);
  }
  for (const Region& region : program.regions) {
    for (const Buffer& buffer : region.buffers) once(buffer.initial, &FileSizes::initial_bytes);
    for_each_operand<Blob>(region, [&](const Blob& blob) { once(blob, &FileSizes::initial_bytes); });
    once(region.observations, &FileSizes::case_bytes);
    for (const Case& recorded : region.cases) {
      for (const PortValues& values : recorded.values) {
        once(values.before, &FileSizes::case_bytes);
        once(values.after, &FileSizes::case_bytes);
      }
    }
  }
}

Archive read_node(const ModelNode& node, const std::string& model_name) {
  const std::string name = (node.external ? "the external data of " : "the bundle in ") + model_name;
  refuse_nvidia_bundle(node.bundle, name);
  if (peek_frame(node.bundle).kind != FrameKind::kBundle) {
    throw Error{damaged_file(name, "it does not start as a bundle does")};
  }
  Archive bundle = read_archive(node.bundle, name);
  if (without_bundle_checksum(node.runtime_metadata) != runtime_metadata(bundle.program.regions.front())) {
    throw Error{damaged_file(model_name, "a node's runtime_metadata does not describe its bundle")};
  }
  return bundle;
}

ProgramFile read_model(const SharedBytes& file, const std::string& name,
                       const std::optional<std::filesystem::path>& path) {
  ProgramFile model{.kind = FileKind::kModel};
  const ModelLayout layout = read_model_layout(file, name, path);
  const std::vector<ModelNode>& nodes = layout.nodes;
  for (const ModelNode& node : nodes) {
    Archive bundle = read_node(node, name);
    if (!model.model_hash) model.program.edges = bundle.model->edges;
    if (*bundle.model !=
        ModelIdentity{model.model_hash.value_or(bundle.model->hash), nodes.size(), model.program.edges}) {
      throw Error{damaged_file(name, "its nodes are not those of one whole export")};
    }
    model.model_hash = bundle.model->hash;
    model.sizes.index_bytes += bundle.index_bytes;
    if (node.external) model.sizes.external_bytes += node.bundle.bytes.size();
    append_region(model.program, std::move(bundle.program));
  }
  if (nodes.size() > 1 || !model.program.edges.empty()) check_program(model.program, name);
  require_exported_wiring(layout, model.program, name);
  return model;
}

ProgramFile read_any(const SharedBytes& file, const std::string& name,
                     const std::optional<std::filesystem::path>& path) {
  Bytes buffer;
  if (const auto kind = peek_frame(file).kind) {
    if (kind == FrameKind::kErrorRecord) throw Error{read_error_record(frame_bytes(file, buffer), name)};
    Archive archive = read_archive(file, name);
    return {.kind = archive.model ? FileKind::kBundle : FileKind::kTrace,
            .program = std::move(archive.program),
            .model_hash = archive.model ? std::optional{archive.model->hash} : std::nullopt,
            .sizes = {.index_bytes = archive.index_bytes}};
  }
  if (!file.bytes.empty() && read_start(file, 1, buffer).front() == kFirstByteOfModel)
    return read_model(file, name, path);
  refuse_nvidia_bundle(file, name);
  refuse_lfs_pointer(file, name);
  if (resembles_description(file)) return read_description(file, name, path);
  throw Error{{.summary = "cannot read " + name,
               .cause = file.bytes.empty() ? "it is empty" : "it is not a trace, a bundle or an ONNX model",
               .remedy = "give what leapp trace, leapp prune or leapp export-onnx wrote"}};
}

void write_archive(const Program& program, const std::optional<ModelIdentity>& model, const ByteSink& sink) {
  check_program(program);
  const EncodedIndex index = encode_index(program, model);
  const uint64_t position = write_frame(model ? FrameKind::kBundle : FrameKind::kTrace, index.json, sink);
  write_blob_section(index.blobs, position, sink);
}

}  // namespace

std::string_view name_of(FileKind kind) {
  if (kind == FileKind::kTrace) return "trace";
  if (kind == FileKind::kPipeline) return "pipeline";
  return kind == FileKind::kBundle ? "bundle" : "model";
}

ProgramFile read_program_file(const std::filesystem::path& path) {
  return read_program_file(map_shared_file(path), formatted("'{}'", path.string()), path);
}

ProgramFile read_program_file(const SharedBytes& file, const std::string& name,
                              const std::optional<std::filesystem::path>& path) {
  ProgramFile result = read_any(file, name, path);
  result.sizes.total_bytes = file.bytes.size() + result.sizes.external_bytes;
  for_each_blob(result.program,
                [&](const Blob& blob, uint64_t FileSizes::* use) { result.sizes.*use += stored_size(blob); });
  return result;
}

Program read_node_program(const SharedBytes& bundle, const std::string& runtime_metadata) {
  require_named_bundle(runtime_metadata, bundle, "the node");
  Program program = read_node({runtime_metadata, bundle}, "the node").program;
  program.regions.front() = with_node_ports(std::move(program.regions.front()));
  return program;
}

void verify_blobs(const Program& program) {
  const Progress progress{"checking the stored bytes"};
  for_each_blob(program, [](const Blob& blob, uint64_t FileSizes::*) {
    verify_stored(blob);
    refresh_progress();
  });
}

void write_trace(const Program& program, const ByteSink& sink) { write_archive(program, std::nullopt, sink); }

void write_bundle(const Program& program, const Digest& model_hash, const ByteSink& sink, size_t region_count,
                  const std::vector<Edge>& edges) {
  assert(program.regions.size() == 1);
  write_archive(program, ModelIdentity{model_hash, region_count, edges}, sink);
}

bool holds_bundle(const std::filesystem::path& path) {
  std::error_code error;
  try {
    return std::filesystem::is_regular_file(path, error) &&
           peek_frame(map_shared_file(path)).kind == FrameKind::kBundle;
  } catch (const Error&) {
    return false;
  }
}

Digest hash_program(const Program& program) {
  // The index holds the digest of every blob.
  return digest_of(bytes_of(encode_index(program, std::nullopt).json));
}

void write_error_record(const Problem& problem, const ByteSink& sink) {
  write_frame(FrameKind::kErrorRecord, encode_problem(problem), sink);
}

bool is_error_record(ByteSpan file) { return frame_kind(file) == FrameKind::kErrorRecord; }

}  // namespace leapp
