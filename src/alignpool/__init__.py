"""int8 RoiAlign and pooling in hardware."""
