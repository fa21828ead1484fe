---
# Placed by q7 for an input of 2x4x4.
# Options for the vendor's generator: --device MAX78000 --avg-pool-rounding
# That tool cannot build this network rightly, so use `q7 generate`:
# - it has no `shift_channels` (layer 2)
# - it stacks only sources with equal channel counts (layer 2)
arch: formats
dataset: custom

layers:
  # Layer 0
  - name: stem
    operation: conv2d
    kernel_size: 3x3
    pad: 1
    activate: ReLU
    data_format: HWC
    processors: 0x0000000000000003  # processors 0-1
    in_offset: 0x0000
    output_processors: 0x000000000000003f  # processors 0-5
    out_offset: 0x0040

  # Layer 1
  - name: side
    operation: conv2d
    kernel_size: 1x1
    pad: 0
    activate: None
    quantization: 4
    processors: 0x000000000000003f  # processors 0-5
    in_offset: 0x0040
    output_processors: 0x0000000000001f00  # processors 8-12
    out_offset: 0x0040

  # Layer 2, which only moves data
  - operation: conv2d
    kernel_size: 1x1
    pad: 0
    activate: None
    in_sequences: [stem, side]
    out_channels: 11
    shift_channels: 0
    processors: 0x0000000000001f3f  # processors 0-5, 8-12
    in_offset: 0x0040
    output_processors: 0x000000000007ff00  # processors 8-18
    out_offset: 0x0000

  # Layer 3
  - operation: none
    avg_pool: 2
    pool_stride: 2
    processors: 0x000000000007ff00  # processors 8-18
    in_offset: 0x0000
    output_processors: 0x000000000007ff00  # processors 8-18
    out_offset: 0x0040

  # Layer 4
  - operation: linear
    flatten: true
    activate: None
    output_width: 32
    processors: 0x000000000007ff00  # processors 8-18
    in_offset: 0x0040
    output_processors: 0x0000000000000007  # processors 0-2
    out_offset: 0x0000
