// Runs .pt2 files with no Python: run_pt2 nativert|aoti cpu|cuda FILE...
//
// Each file takes two vectors of eight floats. This prints each call's inputs and outputs on a line, exactly,
// and at the end the number of bundles that were still loaded.

#include <ATen/ops/randn.h>
#include <leapp/torch.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#include <torch/nativert/ModelRunnerHandle.h>

#include <functional>
#include <iostream>

namespace {

using Tensors = std::vector<at::Tensor>;

void make_calls(const at::Device& device, const std::function<Tensors(const Tensors&)>& run) {
  for (int call = 0; call < 3; ++call) {
    Tensors tensors{at::randn({8}).to(device), at::randn({8}).to(device)};
    for (const at::Tensor& output : run(tensors)) tensors.push_back(output);
    for (const at::Tensor& tensor : tensors) {
      const at::Tensor values = tensor.cpu();
      for (int64_t index = 0; index < values.numel(); ++index) {
        std::cout << std::hexfloat << values.const_data_ptr<float>()[index] << ' ';
      }
    }
    std::cout << '\n';
  }
}

void run_in_nativert(const char* file, const at::Device& device) {
  torch::nativert::ModelRunnerHandle runner{file, "model"};
  make_calls(device, [&](const Tensors& inputs) {
    Tensors outputs;
    for (const c10::IValue& output : runner.runWithFlatInputsAndOutputs({inputs.begin(), inputs.end()})) {
      outputs.push_back(output.toTensor());
    }
    return outputs;
  });
}

void run_in_aoti(const char* file, const at::Device& device) {
  torch::inductor::AOTIModelPackageLoader loader{file};
  make_calls(device, [&](const Tensors& inputs) { return loader.run(inputs); });
}

}  // namespace

int main(int count, char** words) {
  if (count < 4) return 2;
  const auto run_file = std::string_view{words[1]} == "aoti" ? run_in_aoti : run_in_nativert;
  for (int index = 3; index < count; ++index) run_file(words[index], at::Device{words[2]});
  std::cout << leapp_torch_release() << '\n';
  return 0;
}
