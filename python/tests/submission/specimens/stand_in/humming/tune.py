def get_heuristics_config(config):
    return [[0, 5, {"tall": False}], [5, 1 << 30, {"tall": True}]]
