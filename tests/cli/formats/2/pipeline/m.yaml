models:
  observe:
    inputs:
    - {name: q, dtype: float32, shape: [2, 4], type: tensor, kind: state/joint/position, element_names: [null, [hip, knee, "no", "gr\xF6\xDFe: 1"]]}
    - {name: last_action, dtype: float32, shape: [8], type: tensor}
    outputs:
    - {name: features, dtype: float32, shape: [8], type: tensor}
    parameters:
      backend: onnx
      model_path: m.observe.onnx
      md5sum: "500fc797598291e0e9f019e9b3e8b80f"
      sha256sum: "8b3c34bbfedd6c5cfb9f05d180e8a6bfc729ebb9467b0cfb1e8e5a884ba5632b"
  policy:
    inputs:
    - {name: features, dtype: float32, shape: [8], type: tensor}
    - {name: h_in, dtype: float32, shape: [8], type: tensor}
    outputs:
    - {name: h_out, dtype: float32, shape: [8], type: tensor}
    - {name: action, dtype: float32, shape: [8], type: tensor}
    - {name: value, dtype: float32, shape: [8], type: tensor}
    parameters:
      backend: onnx
      model_path: m.policy.onnx
      md5sum: "77a0e968b1bd8227bd0011111ffec8f3"
      sha256sum: "227a77526bce6dee53e2356085e3dabafb4b38247859d9836b09db2c8a9500e6"
pipeline:
  data_flow:
    observe/features: [policy/features]
  feedback_flow:
    policy/h_out: [policy/h_in]
    policy/action: [observe/last_action]
  inputs:
    observe: [q]
  outputs:
    policy: [value]
  initial_values: m_initial_values.safetensors
system information:
  leapp config version: "1.4"
  model hash: "9e71353757496d389834397df9448479"
  model order: [observe, policy]
