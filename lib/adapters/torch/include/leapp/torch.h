/* libleapp_torch.so registers leapp::warp_runner with PyTorch when it is loaded. The operator loads a bundle
 * when it first sees its tensor, and keeps the model for later calls. */
#ifndef LEAPP_TORCH_H
#define LEAPP_TORCH_H

#include <leapp/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Unloads every model, and gives how many bundles were loaded. One that is still used is loaded again by its
 * next call; calls under way and captured graphs keep what they need. Do not call it during a capture.
 *
 * PyTorch's stable ABI does not tell when a tensor is freed, so a program without Python calls this after it
 * has closed a .pt2 file. */
LEAPP_API size_t leapp_torch_release(void);

/* For leapp_cuda.torch, which can tell. From now on each new bundle is announced, with a number, to the
 * kernel that the caller has registered for leapp::_watch_bundle. */
LEAPP_API void leapp_torch_announce_bundles(void);

/* The storage of that bundle is about to be freed. Its model is unloaded now, or, if `defer` is not 0, along
 * with a later one. */
LEAPP_API void leapp_torch_forget_bundle(int64_t number, int defer);

#ifdef __cplusplus
}
#endif

#endif
