# Classifies Fashion-MNIST: 1x28x28 in, 10 scores out. q7 places it.
arch: fashion

layers:
  - name: conv1                     # -> 16x28x28
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu

  - name: conv2                     # -> 24x14x14
    max_pool: 2
    pool_stride: 2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu

  - name: conv3                     # -> 32x7x7
    max_pool: 2
    pool_stride: 2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu

  - name: conv4                     # -> 32x3x3
    max_pool: 3
    pool_stride: 2
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: relu

  - name: scores                    # -> 10x1x1
    flatten: true
    operation: linear
    output_width: 32
