# Spots keywords in one second of audio, whose 16,384 samples are laid out as 128 channels of 128.
#   q7 report audio-1d.yaml --input-shape 128x128
layers:
  - {op: conv1d, kernel_size: 1, pad: 0, out_channels: 64, activate: relu}
  - {op: conv1d, kernel_size: 3, pad: 1, out_channels: 64, activate: relu, max_pool: 2, pool_stride: 2}
  - {op: conv1d, kernel_size: 3, pad: 0, dilation: 4, out_channels: 48, activate: relu, max_pool: 2, pool_stride: 2}
  - {op: conv1d, kernel_size: 5, pad: 2, out_channels: 32, activate: relu, avg_pool: 4, pool_stride: 4}
  - {op: linear, flatten: true, out_channels: 12, output_width: 32}
