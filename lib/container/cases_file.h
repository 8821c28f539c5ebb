#pragma once

// The safetensors files that stand beside a model.

#include <filesystem>
#include <optional>

#include "program/program.h"
#include "tensor/safetensors.h"

namespace leapp {

/// What the names of a model's other files start with: its file name, less the extension only if that is
/// `.onnx`, so that `policy.v1` and `policy.v2` have different stems.
std::string model_stem(const std::filesystem::path& model);

/// `<stem>.cases.safetensors`.
std::filesystem::path cases_path(const std::filesystem::path& model);

/// `<stem>_initial_values.safetensors`.
std::filesystem::path initial_values_path(const std::filesystem::path& model);

/// The cases of the model with that hash. It looks beside each name that leads to the model, and under the
/// stem that release 0.1.0 used too. If no file has the hash, the result is the file to complain of.
std::filesystem::path find_cases(const std::filesystem::path& model, const Digest& model_hash);

/// Keys are "CASE/REGION/TENSOR", with cases counted from 0 and tensors named as hosts know them.
void write_cases(const Program& program, const Digest& model_hash, const ByteSink& sink);

/// Sets the cases of every region of a model's program. Throws Error if the file is missing, damaged,
/// incomplete, empty or another model's.
void read_cases(const std::filesystem::path& path, const Digest& model_hash, Program& program);

/// Whether it has feedback, or a state port that is not pruned.
bool has_state(const Program& program);

/// What a state, or an input that feedback feeds, holds in the first step.
Blob initial_value(const Program& program, PortRef port);

/// Of state and of feedback. Keys are "REGION/TENSOR", such as "policy/h_in".
void write_initial_values(const Program& program, const Digest& model_hash, const ByteSink& sink);

/// The hash of the model that a file of cases or initial values was written for. A user's own has none.
std::optional<Digest> model_hash_of(const Safetensors& file);

/// Whether `path` is a file that write_initial_values wrote.
bool holds_initial_values(const std::filesystem::path& path);

}  // namespace leapp
