"""The engine for a smooth loss with a block-separable penalty, bounds and linear constraints.

`engine` keeps the working set. `splitting` brings a problem into its form, as one of the
`penalties`, each of which has an inner solver: `active_set` or `descent`, `blocks` or `proximal`.
"""
