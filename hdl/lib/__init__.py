"""Parts that know nothing of the block: pipeline registers, queues, the RAM and the multiplier."""
