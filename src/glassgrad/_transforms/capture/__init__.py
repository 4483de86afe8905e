"""`compile`: record the op stream of one call, and replay it while nothing that it read changes.

lines, kinds ─▶ reach ─▶ guards  what the Python code can read, and whether it is still the same
numbers, looks ─▶ changing       the Python numbers that need not be the same
recording ─▶ lowering ─▶ tape    what the call did to tensors, as native code
on_gpu                           the same on CUDA tensors, as a loop of launches
attempt, trial                   one recorded call, and the backward of its result
program, node, compiled          one replay, its backward, and when to capture
"""
