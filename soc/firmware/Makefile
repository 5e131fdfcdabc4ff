# Builds firmware.bin in the current folder, from every C file beside this one, the compiled model and the driver.
# BUILD_DIR is LiteX's output directory.
SOURCE_DIR := $(dir $(lastword $(MAKEFILE_LIST)))
DRIVER_DIR := $(BUILD_DIR)/alignpool/driver

include $(BUILD_DIR)/software/include/generated/variables.mak
include $(SOC_DIRECTORY)/software/common.mak

VPATH = $(SOURCE_DIR):$(DRIVER_DIR):$(CPU_DIRECTORY)
OBJECTS := crt0.o tiny_layers.o tiny_self_test.o $(notdir $(patsubst %.c,%.o,$(wildcard $(SOURCE_DIR)*.c)))
DRIVER := $(notdir $(patsubst %.c,%.o,$(wildcard $(DRIVER_DIR)/*.c)))
CFLAGS += -I. -I$(DRIVER_DIR) -ffunction-sections -fdata-sections
# LiteX compiles for size. The C loops that the block is compared with deserve better.
$(OBJECTS): CFLAGS += -O2

firmware.bin: firmware.elf
	$(OBJCOPY) -O binary $< $@

# The driver goes first, so that its place in the cache lines, and with that its cycles, depend on no other file.
firmware.elf: $(OBJECTS) $(DRIVER) linker.ld
	$(CC) $(LDFLAGS) -T $(SOURCE_DIR)linker.ld -N -Wl,--gc-sections -o $@ $(DRIVER) $(OBJECTS) \
		$(PACKAGES:%=-L$(BUILD_DIR)/software/%) -Wl,--start-group -lbase -lc -lcompiler_rt -lgcc -Wl,--end-group

%.o: %.c
	$(compile)

%.o: %.S
	$(assemble)

-include $(wildcard *.d)
