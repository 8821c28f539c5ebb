// Finding nvdisasm, and doing without it.

#include <doctest/doctest.h>

#include "code/corpus.h"
#include "code/effects.h"
#include "support/problem.h"
#include "support/scoped_variable.h"

namespace leapp {
namespace {

namespace fs = std::filesystem;

fs::path write_nvdisasm(const TemporaryFolder& folder, const std::string& script) {
  fs::path path = folder.path() / "nvdisasm";
  write_file(path, bytes_of("#!/bin/sh\n" + script + "\n"));
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

std::string reason(const Module& module, const std::optional<fs::path>& nvdisasm,
                   const std::string& symbol = "add") {
  Table<KernelId, Kernel> kernels{{.symbol = symbol}};
  analyse_kernels({module}, kernels, nvdisasm);
  return kernels.front().effects.unknown_because;
}

TEST_CASE("LEAPP_NVDISASM comes before PATH, and has no fallback") {
  const TemporaryFolder first;
  const TemporaryFolder second;
  const fs::path on_path = write_nvdisasm(first, "");
  const fs::path chosen = write_nvdisasm(second, "");
  const ScopedVariable path{"PATH", first.path().c_str()};
  const auto found_with = [](const char* value) {
    const ScopedVariable variable{"LEAPP_NVDISASM", value};
    return find_nvdisasm();
  };
  CHECK((found_with(nullptr) == on_path));
  CHECK((found_with(chosen.c_str()) == chosen));
  CHECK(!found_with(""));
  check_fails(ExitCode::kBadInput, "not an executable file", [&] { found_with(second.path().c_str()); });
}

TEST_CASE("a vendor module never reaches nvdisasm") {
  const TemporaryFolder folder;
  const fs::path nvdisasm = write_nvdisasm(folder, ": > \"$0.ran\"");
  Module module{.cubin = Blob{corpus_cubin("stores", 90)}, .vendor = true};
  CHECK(reason(module, nvdisasm).find("closed libraries") != std::string::npos);
  CHECK(!fs::exists(folder.path() / "nvdisasm.ran"));
  module.vendor = false;
  CHECK(reason(module, nvdisasm) == "nvdisasm showed no code for it");
  CHECK(fs::exists(folder.path() / "nvdisasm.ran"));
}

TEST_CASE("a kernel that cannot be disassembled gets the reason") {
  const TemporaryFolder folder;
  const fs::path failing = write_nvdisasm(folder, "echo 'too new' >&2; exit 1");
  const Module module{.cubin = Blob{corpus_cubin("stores", 90)}};
  CHECK(reason(module, std::nullopt) == "nvdisasm was not found");
  CHECK(reason(module, failing) == "nvdisasm exited with code 1: too new");
  CHECK(reason(module, failing, "absent") == "its module has no kernel of that name");
  CHECK(reason({.cubin = Blob::copy_of(bytes_of("text"))}, failing) ==
        "cannot read a cubin: it is not an ELF image");
}

}  // namespace
}  // namespace leapp
