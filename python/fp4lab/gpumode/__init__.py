"""A `custom_kernel(data)` for each GPU MODE problem, in the module of that problem's name."""
