# Classifies Fashion-MNIST: 1x28x28 in, 10 scores out.
arch: fashion

layers:
  - name: conv1                     # -> 16x28x28
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu
    data_format: chw
    processors: 0x0000000000000001
    out_offset: 0x2000

  - name: conv2                     # -> 24x14x14
    max_pool: 2
    pool_stride: 2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu
    processors: 0x00000000ffff0000
    out_offset: 0x0000

  - name: conv3                     # -> 32x7x7
    max_pool: 2
    pool_stride: 2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu
    processors: 0x00ffffff00000000
    out_offset: 0x2000

  - name: conv4                     # -> 32x3x3
    max_pool: 3
    pool_stride: 2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu
    processors: 0x00000000ffffffff
    out_offset: 0x0000

  - name: scores                    # -> 10x1x1
    flatten: true
    operation: linear
    output_width: 32
    processors: 0xffffffff00000000
    out_offset: 0x2000
