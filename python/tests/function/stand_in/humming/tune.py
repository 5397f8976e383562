def get_heuristics_config(config, use_batch_invariant, gemm_type):
    return [[0, 8, {"block_shape": [8]}], [8, 1 << 30, {"block_shape": [16]}]]
