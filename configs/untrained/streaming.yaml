# Classifies a camera frame that no data memory holds, so the placer streams the first layers.
# The MAX78000 may get a streaming layer's bias wrong; train those without one.
#   q7 report streaming.yaml --input-shape 3x240x320 --no-bias 0,1,2
layers:
  - {op: conv2d, out_channels: 8, activate: relu}
  - {op: conv2d, out_channels: 16, activate: relu, max_pool: 2, pool_stride: 2}
  - {op: conv2d, out_channels: 32, activate: relu, max_pool: 2, pool_stride: 2}
  - {op: conv2d, out_channels: 32, activate: relu, max_pool: 4, pool_stride: 4}
  - {op: conv2d, out_channels: 32, activate: relu, max_pool: 3, pool_stride: 3}
  - {op: linear, flatten: true, out_channels: 2, output_width: 32}
