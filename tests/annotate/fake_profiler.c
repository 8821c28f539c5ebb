/* Stands in for the driver, and for a profiler that NVTX loads. It reports each call on standard output at
 * once, so the order shows whether the caller flushed its own text first. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <unistd.h>

static int report(const char* call, const char* detail) {
  dprintf(STDOUT_FILENO, "%s%s\n", call, detail);
  return 0;
}

int cuCtxSynchronize(void) { return report("synchronise", ""); }
int cuProfilerStart(void) { return report("start", ""); }
int cuProfilerStop(void) { return report("stop", ""); }

static int push(const char* name) { return report("push ", name); }
static int pop(void) { return report("pop", ""); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks* callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table = NULL;
  unsigned size = 0;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
