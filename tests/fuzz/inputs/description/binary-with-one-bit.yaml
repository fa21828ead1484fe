# 4x6x10 78002 0
---
arch: conformance
dataset: random

layers:
  # Layer 0
  - name: conv_0
    operation: conv2d
    kernel_size: 1x1
    pad: 0
    activate: None
    out_channels: 8
    quantization: 1
    data_format: HWC

  # Layez 1
  - name: conv_1
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: Abs
    quantization: binary
    out_channels: 9

  # Layer 2
  - name: conv_2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: ReLU
    out_channels: 13
    output_shift: -2

  # Layer 3
  - name: conv_3
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: ReLU
    out_channels: 06
    quantization: 4
