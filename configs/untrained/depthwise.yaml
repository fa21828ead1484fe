# An inverted residual block, as in MobileNetV2. Depthwise layers need the MAX78002.
#   q7 report depthwise.yaml --input-shape 3x96x96 --device max78002
layers:
  - {op: conv2d, out_channels: 16, activate: relu}
  - {name: narrow, op: conv2d, out_channels: 16, max_pool: 2, pool_stride: 2}
  - {name: expand, op: conv2d, kernel_size: 1x1, pad: 0, out_channels: 64, activate: relu}
  - {name: filter, op: conv2d, groups: 64, activate: relu}
  - {name: project, op: conv2d, kernel_size: 1x1, pad: 0, out_channels: 16}
  - {op: add, in_sequences: [narrow, project]}
  - {op: conv2d, kernel_size: 1x1, pad: 0, out_channels: 64, activate: relu, avg_pool: 12, pool_stride: 12}
  - {op: linear, flatten: true, out_channels: 10, output_width: 32}
