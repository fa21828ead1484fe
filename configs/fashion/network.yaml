# Classifies Fashion-MNIST with 8-bit weights: 1x28x28 in, 10 scores out.
arch: fashion

layers:
  - {name: conv1, op: conv2d, out_channels: 16, activate: relu}
  - {name: conv2, op: conv2d, out_channels: 24, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: conv3, op: conv2d, out_channels: 32, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: conv4, op: conv2d, out_channels: 32, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: scores, op: linear, out_channels: 10, flatten: true, output_width: 32}
