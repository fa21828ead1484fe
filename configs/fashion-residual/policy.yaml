start_epoch: 3
weight_bits: 4
shift_quantile: 0.985
overrides:
  stem: {weight_bits: 8}
  block1: {weight_bits: 2}
  block2: {weight_bits: 2}
  scores: {weight_bits: 8}
