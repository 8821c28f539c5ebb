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
      md5sum: a1076c98d7ad82e855400c05ea989a93
      sha256sum: "263e2314adeedb64ecf2f8874e457da93b7d6647544ba87e3b37928ce0e95d05"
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
      md5sum: c3abbd463887f57854248c23c3275a91
      sha256sum: ce7795657875ba635772e3c06114ff72d55842818c91393122585710cd2e1c7a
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
  model hash: "8cef89369fdf6be10607415d94da012d"
  model order: [observe, policy]
