#pragma once

#include "code/findings.h"
#include "code/thread_state.h"

namespace leapp {

/// The constant memory of one kernel, where every address starts out. Each load is noted in the findings.
class ConstantBanks {
 public:
  ConstantBanks(const ModuleLayout& module, const ParameterLayout& parameters, ProvenanceTable& table,
                Findings& findings)
      : module_(module), parameters_(parameters), table_(table), findings_(findings) {}

  /// Word `part` of the `size_bytes` that `operand` names, when its index register holds `index`.
  Value load(const Operand& operand, Value index, int size_bytes, int part);

  /// What a load of `size_bytes` finds behind a kParameterBlock or kDriverConstant address.
  Provenance load_through(const Root& root, Value lower_half, int size_bytes);

  /// Separately compiled code has the address of a variable in the instruction itself.
  Provenance address_of(std::string_view name);

 private:
  Value load_at(int bank, int64_t offset, int size_bytes);
  Provenance load_indexed(const Operand& operand, int size_bytes);
  Value load_driver_constant(int64_t offset);
  Provenance load_parameters(ByteRange range);
  Provenance load_variable(uint32_t symbol);
  Provenance address_of(uint32_t symbol);

  const ModuleLayout& module_;
  const ParameterLayout& parameters_;
  ProvenanceTable& table_;
  Findings& findings_;
};

}  // namespace leapp
