# Classifies Fashion-MNIST with two residual blocks. policy.yaml gives it 8, 4 and 2-bit weights.
arch: fashion-residual

layers:
  - {name: stem, op: conv2d, out_channels: 12, activate: relu}

  - {name: down1, op: conv2d, out_channels: 20, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: block1, op: conv2d, out_channels: 20, activate: relu}
  - {op: add, in_sequences: [down1, block1]}

  - {name: down2, op: conv2d, out_channels: 32, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: block2, op: conv2d, out_channels: 32, activate: relu}
  - {op: add, in_sequences: [down2, block2], max_pool: 3, pool_stride: 2, pool_first: false}

  - {name: scores, op: linear, out_channels: 10, flatten: true, output_width: 32}
