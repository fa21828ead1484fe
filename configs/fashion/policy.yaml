start_epoch: 6
weight_bits: 8
