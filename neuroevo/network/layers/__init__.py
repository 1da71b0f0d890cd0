"""The kinds of layer, one module each.

A kind has `shapes` and `lay_out` for its memory, the kernels `forward` and `backward`, `counts` for its cost, and
`checks` for what its kernels take on trust. `layout`, `forward`, `descent`, `cost` and `invariants` only call these.
"""
