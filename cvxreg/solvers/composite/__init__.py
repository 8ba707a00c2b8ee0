"""The engine for a smooth loss with a block-separable penalty, bounds and linear constraints.

`splitting` brings a problem into that form. `engine` grows the `working_set`, on which `steps`
calls an `inner` solver: `active_set` or `descent` for `kinks`, `blocks` for groups, or `proximal`.
"""
