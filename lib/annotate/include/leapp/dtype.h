/* The element types of ports. The values are ONNX's. */
#ifndef LEAPP_DTYPE_H
#define LEAPP_DTYPE_H

typedef enum leapp_dtype {
  LEAPP_FLOAT32 = 1,
  LEAPP_UINT8 = 2,
  LEAPP_INT8 = 3,
  LEAPP_UINT16 = 4,
  LEAPP_INT16 = 5,
  LEAPP_INT32 = 6,
  LEAPP_INT64 = 7,
  LEAPP_BOOL = 9,
  LEAPP_FLOAT16 = 10,
  LEAPP_FLOAT64 = 11,
  LEAPP_UINT32 = 12,
  LEAPP_UINT64 = 13,
  LEAPP_BFLOAT16 = 16
} leapp_dtype;

#endif
