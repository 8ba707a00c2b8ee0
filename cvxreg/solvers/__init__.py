"""Engines that propose candidates, and the driver that tries them. The certificate decides."""
