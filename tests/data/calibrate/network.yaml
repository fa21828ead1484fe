layers:
  - {op: conv2d, avg_pool: 2, pool_stride: 2, activate: relu}
  - {op: conv2d, max_pool: 2, pool_stride: 2, activate: relu}
  - {op: none, max_pool: 2, pool_stride: 2}
  - {op: linear, flatten: true, output_width: 32}
