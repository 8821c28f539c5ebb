// Programs that recovery accepts, and whose replay differs or can be made to. test_diverging.py has the rest.
#include "record/scenario.h"

namespace scenario {
namespace {

using Buffer = CUdeviceptr;
constexpr size_t kBytes = sizeof(Values);

/// As in kernels.cu.
struct Settings {
  unsigned seed = 0;
  float amount = 0;
  std::array<unsigned, 14> spare{};
};

/// It moves by no steady step, so only an experiment can tell it from stale bytes.
unsigned seed_for(int call) { return static_cast<unsigned>(call * call + 1); }

/// Launch 0 differs too, but nothing comes of it. Launch 2 is the one to name.
void perturbed(int call, float amount) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    const Buffer doubled = allocate();
    const Buffer noisy = allocate();
    launch("perturb", x, allocate(), Settings{seed_for(call), 1});
    launch("scale", x, doubled, 2.0F);
    launch("perturb", doubled, noisy, Settings{seed_for(call), amount});
    launch("scale", noisy, y, 3.0F);
    return y;
  });
}

void downloaded(int call) {
  static const Buffer kFlag = filled(1);
  step(next_input(call), [&](Buffer x, Buffer y) {
    float flag = 0;
    must(cuMemcpyDtoH(&flag, kFlag, sizeof(flag)));
    launch("perturb", x, y, Settings{seed_for(call), flag});
    return y;
  });
}

/// The input is a slice of a buffer whose other half changes too, and a table of pointers is uploaded.
void perturbed_view(int call) {
  static const Buffer kWorld = allocate(2 * kCount);
  must(cuMemcpyHtoD(kWorld, values_for(call).data(), kBytes));
  must(cuMemcpyHtoD(kWorld + kBytes, values_for(call + 20).data(), kBytes));
  step(kWorld, [&](Buffer x, Buffer y) {
    launch("scale", x, x, 2.0F);
    std::array<Buffer, kCount> pointers{};
    for (unsigned i = 0; i < kCount; ++i) pointers[i] = x + i * sizeof(float);
    const Buffer table = allocate(2 * kCount);
    const Buffer gathered = allocate();
    must(cuMemcpyHtoD(table, pointers.data(), sizeof(pointers)));
    launch("gather", table, gathered);
    launch("perturb", gathered, y, Settings{seed_for(call), 1});
    return y;
  });
}

/// The sum is off by a little, as it would be after another order of additions.
void summed(int call, float amount) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    const Buffer noisy = allocate();
    launch("perturb", x, noisy, Settings{seed_for(call), amount});
    must(cuMemsetD8(y, 0, kBytes));
    launch("sum_atomically", noisy, y);
    return y;
  });
}

void summed_jitter(int call) {
  step(next_input(call), [&](Buffer x, Buffer y) {
    const Buffer noisy = allocate();
    launch("add_jitter", x, noisy);
    must(cuMemsetD8(y, 0, kBytes));
    launch("sum_atomically", noisy, y);
    return y;
  });
}

void jitter(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    launch("add_jitter", x, y);
    return y;
  });
}

/// It counts on new memory being clear, which it is only while it is recorded.
void never_cleared(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer total = allocate();
    launch("accumulate", x, total);
    launch("scale", total, y, 2.0F);
    return y;
  });
}

/// Launch 2 is the first to read the weights. The first call makes a cache, `extra` shares `y`'s
/// intermediate, and the host checks a copy of the input that is always zero.
void layers(int call) {
  static const Buffer kWeights = filled(3, 4 * kCount);
  static const Buffer kExtra = filled(0);
  static Buffer cache = 0;
  step(next_input(call), [](Buffer x, Buffer y) {
    if (cache == 0) must(cuMemsetD8(cache = allocate(), 0x3F, kBytes));
    const Buffer hidden = allocate();
    const Buffer zeros = allocate();
    launch("add", x, cache, hidden);
    launch("scale", x, zeros, 0.0F);
    launch("accumulate", kWeights, hidden);
    launch("add", hidden, kWeights, y);
    float zero = 0;
    must(cuMemcpyDtoH(&zero, zeros, sizeof(zero)));
    launch("accumulate", x, hidden);
    launch("scale", hidden, kExtra, 2.0F);
    mark(leapp_output, "extra", kExtra);
    return y;
  });
}

/// It adds into new memory and takes that out again, so that every call finds the zeros that the first did.
void left_as_zeros(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer early = allocate();
    const Buffer late = allocate();
    const Buffer total = allocate();
    launch("scale", x, early, 2.0F);
    launch("scale", early, late, 2.0F);
    launch("accumulate", late, total);
    launch("scale", total, y, 1.0F);
    launch("scale", y, total, 0.0F);
    return y;
  });
}

/// It adds to an output that is new in each call.
void output_left_as_zeros(int call) {
  step(next_input(call), [](Buffer x, Buffer) {
    const Buffer y = allocate();
    launch("accumulate", x, y);
    return y;
  });
}

/// Launches 1 and 2 both ask to start early, but launch 0 is on another stream.
void starts_early(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    CUstream stream = nullptr;
    must(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    launch("scale", x, y, 2.0F);
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{1, 1, 1, kCount, 1, 1, 0, stream, &early, 1};
    unsigned count = kCount;
    std::array<void*, 3> arguments{&x, &y, &count};
    for (int each = 0; each < 2; ++each)
      must(cuLaunchKernelEx(&config, function_of("accumulate"), arguments.data(), nullptr));
    must(cuStreamSynchronize(stream));
    must(cuStreamDestroy(stream));
    return y;
  });
}

/// Each of export's passes finds something here. Launch 1 folds, and nothing reads the last part of `total`.
void optimisable(int call) {
  static const Buffer kWeights = filled(3);
  step(next_input(call), [](Buffer x, Buffer y) {
    Buffer value = allocate();
    const Buffer prepared = allocate();
    const Buffer total = allocate();
    launch("scale", x, value, 2.0F);
    launch("scale", kWeights, prepared, 0.5F);
    for (int layer = 0; layer < 3; ++layer) {
      const Buffer next = allocate();
      must(cuMemcpyDtoD(total, value, kBytes));
      launch("accumulate", prepared, total);
      launch("scale", total, next, 2.0F);
      value = next;
    }
    must(cuMemcpyDtoD(y, value, kBytes));
    must(cuMemsetD32(total, 0, kCount));
    launch("scale", x, total, 7.0F);
    return y;
  });
}

/// Launch 8 is the first to read the weights. By then export has folded launch 0, dropped launch 2 as a
/// repeat, split `total` at copy 6, and merged its second part with `hidden`.
void late_weights(int call) {
  static const Buffer kBias = filled(3);
  static const Buffer kWeights = filled(5, 4 * kCount);
  step(next_input(call), [](Buffer x, Buffer y) {
    const Buffer prepared = allocate();
    const Buffer doubled = allocate();
    const Buffer again = allocate();
    const Buffer total = allocate();
    const Buffer hidden = allocate();
    launch("scale", kBias, prepared, 0.5F);
    launch("scale", x, doubled, 2.0F);
    launch("scale", x, again, 2.0F);
    must(cuMemsetD32(total, 0, kCount));
    launch("accumulate", doubled, total);
    launch("add", total, prepared, hidden);
    must(cuMemcpyDtoD(total, hidden, kBytes));
    launch("accumulate", again, total);
    launch("accumulate", kWeights, total);
    launch("add", total, kWeights, y);
    return y;
  });
}

}  // namespace

Scenarios diverging() {
  return {
      {"perturbed", [](int call) { perturbed(call, 1); }},
      {"slightly_perturbed", [](int call) { perturbed(call, 1e-5F); }},
      {"perturbed_by_download", downloaded},
      {"perturbed_view", perturbed_view},
      {"summed", [](int call) { summed(call, 1); }},
      {"slightly_summed", [](int call) { summed(call, 1e-5F); }},
      {"summed_jitter", summed_jitter},
      {"jitter", jitter},
      {"left_as_zeros", left_as_zeros},
      {"output_left_as_zeros", output_left_as_zeros},
      {"starts_early", starts_early},
      {"optimisable", optimisable},
      {"late_weights", late_weights},
      {"never_cleared", never_cleared},
      {"layers", layers},
  };
}

}  // namespace scenario
