#pragma once

#include <random>

#include "support/program_builder.h"

namespace leapp {

/// Bytes that do not compress.
inline Blob noise(size_t size_bytes) {
  std::mt19937_64 random{size_bytes};
  Bytes bytes(round_up(size_bytes, 8));
  for (size_t at = 0; at < size_bytes; at += 8) store(bytes, at, random());
  bytes.resize(size_bytes);
  return Blob{std::move(bytes)};
}

/// y = apply(x, weights), and nothing else.
inline Program program_with(const Blob& weights) {
  ProgramBuilder builder;
  builder.launch("apply", {.reads = {builder.input("x"), builder.constant("weights", weights)},
                           .writes = {builder.output("y")}});
  return builder.build();
}

/// Adds the input `obs`, the state `h`, the output `action` and two cases.
inline void add_policy(ProgramBuilder& builder, const std::string& kernel = "cell") {
  const Blob first = blob_of<float>({1, 2, 0, 0});
  const Blob second = blob_of<float>({5, 6, 7, 8});
  const BufferId obs = builder.input("obs");
  const BufferId h = builder.state("h", floats(4), blob_of<float>({1, 2}));
  const BufferId weights = builder.constant("weights", noise(64));
  const BufferId action = builder.output("action", {Dtype::kInt64, {}});
  builder.launch(kernel, {.reads = {obs, weights}, .writes = {action}, .updates = {h}, .scalars = {4}});
  builder.add_case({{"obs", {second}}, {"h", {first, second}}, {"action", {.after = blob_of<int64_t>({3})}}});
  builder.add_case({{"obs", {first}}, {"h", {second, first}}, {"action", {.after = blob_of<int64_t>({-1})}}});
}

inline Program policy_program() {
  ProgramBuilder builder{"policy"};
  add_policy(builder);
  return builder.build();
}

/// Two regions, `left` and `right`, each with a kernel of its own.
inline Program two_policies() {
  ProgramBuilder builder{"left"};
  add_policy(builder, "left_cell");
  builder.add_region("right");
  add_policy(builder, "right_cell");
  Program program = builder.build();
  program.regions.back().buffers.at(2).global = Global{ModuleId{1}, "weights"};
  return program;
}

inline Program without_cases(Program program) {
  for (Region& region : program.regions) region.cases.clear();
  return program;
}

}  // namespace leapp
