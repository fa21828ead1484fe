# Gives each pixel one of 4 classes. The decoder stacks its upsampled maps with the encoder's.
#   q7 report encoder-decoder.yaml --input-shape 3x64x64
layers:
  - {name: full, op: conv2d, out_channels: 8, activate: relu}
  - {name: half, op: conv2d, out_channels: 16, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: quarter, op: conv2d, out_channels: 32, activate: relu, max_pool: 2, pool_stride: 2}
  - {name: up_half, op: convtranspose2d, out_channels: 16}
  - {op: conv2d, in_sequences: [up_half, half], out_channels: 16, activate: relu}
  - {name: up_full, op: convtranspose2d, out_channels: 8}
  - {op: conv2d, in_sequences: [up_full, full], out_channels: 16, activate: relu}
  - {name: classes, op: conv2d, kernel_size: 1x1, pad: 0, out_channels: 4}
